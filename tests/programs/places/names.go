// Go functions that count their own calls. Prints "NAME COUNT".
package main

import "fmt"

type queue struct{ pops, descents int }

//go:noinline
func (q *queue) pop() {
	q.pops++ /* pop */
}

// Each time that the stack grows, this function starts over.
//
//go:noinline
func descend(q *queue, depth int) byte {
	var frame [512]byte
	q.descents++
	frame[depth%512] = 1
	if depth > 0 {
		frame[0] += descend(q, depth-1)
	}
	return frame[depth%7]
}

func main() {
	q := &queue{}
	for i := 0; i < 100; i++ {
		q.pop()
	}
	descend(q, 1000)
	fmt.Printf("pop %d\ndescend %d\n", q.pops, q.descents)
}
