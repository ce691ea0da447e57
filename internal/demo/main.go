// Command demo tells the story of one pipeline on the sandbox, and fails if any part of it does not hold.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

func main() {
	cli := flag.String("cli", "terraform", "path of terraform or tofu")
	binary := flag.String("binary", "bin/deadletter", "path of the deadletter binary")
	example := flag.String("example", "examples/demo", "folder of the configuration")
	flag.Parse()
	if err := run(*cli, *binary, *example); err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

func run(cli, binary, example string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	s, err := newStage(ctx, cli, binary, example)
	defer s.close()
	if err != nil {
		return err
	}
	for i, scene := range story() {
		fmt.Printf("\n== %d. %s\n\n", i+1, scene.title)
		if scene.play(s); s.err != nil {
			return s.err
		}
	}
	fmt.Println("\nEvery step held, and no message was lost.")
	return nil
}
