package main

import (
	"fmt"
	"io"
	"time"
)

// progress shows what a measurement is doing: one redrawn line on a terminal, else a line for each step.
type progress struct {
	steps chan string
	done  chan struct{}
}

func startProgress(out io.Writer, planned time.Duration) *progress {
	p := &progress{steps: make(chan string), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		if !isTerminal(out) {
			for step := range p.steps {
				fmt.Fprintf(out, "polltune: %s...\n", step)
			}
			return
		}
		const clearLine = "\r\x1b[K"
		defer fmt.Fprint(out, clearLine)
		began := time.Now()
		for step, open := <-p.steps; open; {
			fmt.Fprintf(out, "%s%.1f s of about %s: %s", clearLine, time.Since(began).Seconds(), planned, step)
			select {
			case step, open = <-p.steps:
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return p
}

func (p *progress) step(name string) { p.steps <- name }

func (p *progress) stop() {
	close(p.steps)
	<-p.done
}
