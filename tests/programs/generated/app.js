// Spends about a second of processor time in scramble().
function scramble(x) {
  for (let i = 0; i < 500000; i++) x = Math.imul(x, 1103515245) + 12345 | 0; /* hot */
  return x;
}

function serve(x) {
  return scramble(x) ^ 1;
}

console.log(process.pid);
for (let x = 1; process.cpuUsage().user < 1e6; ) x = serve(x);
