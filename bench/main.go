// Command bench measures the client and the outbox beside their baselines, and
// prints the figures of docs/performance.md. Name sections to run only those.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

type section struct {
	name string
	run  func()
}

var sections = []section{
	{"harsh", harsh}, {"limits", limits}, {"cost", cost}, {"scale", scale}, {"network", network},
	{"outbox", outboxes}, {"methods", methods}, {"postgres", costsOnPostgres}, {"engines", engines}, {"standin", standIn},
}

func main() {
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()
	if spec := os.Getenv(childVariable); spec != "" {
		child(spec)
		return
	}
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			log.Fatalf("there is no section %q", name)
		}
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	fmt.Printf("%s, %s/%s, %d CPUs\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			log.Printf("section %s took %v", s.name, timed(s.run).Round(time.Second))
		}
	}
}

// table starts a Markdown table.
func table(columns ...string) {
	fmt.Println()
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// check ends the run, because a figure that includes failures would mean nothing.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
