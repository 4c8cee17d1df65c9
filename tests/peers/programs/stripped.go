// Calls inlined two deep, a method, a closure, and through the runtime, assembler and its wrappers.
package main

type counter struct{ total uint64 }

var sink counter

func mix(x, y uint64) uint64 { return x*3 + y ^ x>>7 }

func (c *counter) add(x uint64) { c.total = mix(c.total, x) }

//go:noinline
func churn(rounds uint64, done func()) {
	for i := uint64(0); i < rounds; i++ {
		sink.add(i)
	}
	done()
}

func main() {
	churn(400000000, func() { println(sink.total) })
}
