// Spends its time in the standard library, until the file "stop" exists.
package main

import (
	"os"
	"sort"
)

//go:noinline
func work(numbers []int) {
	for i := range numbers {
		numbers[i] = (numbers[i] + i) * 2654435761 % 1000003
	}
	sort.Ints(numbers) /* hot */
}

//go:noinline
func round_done(round int) bool {
	_, err := os.Stat("stop")
	return err == nil && round > 200
}

func main() {
	numbers := make([]int, 10000)
	for round := 0; !round_done(round); round++ {
		work(numbers)
	}
}
