package cli

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// seconds is a flag's value: a decimal number of seconds.
type seconds time.Duration

func (s *seconds) Type() string { return "seconds" }

func (s *seconds) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'g', -1, 64)
}

func (s *seconds) Set(text string) error {
	d, err := run.ParseSeconds(text)
	*s = seconds(d)
	return err
}

// choice is a flag's value: one of some words.
type choice struct {
	words []string
	get   func() string
	set   func(string)
}

func (c *choice) Type() string { return "word" }

func (c *choice) String() string { return c.get() }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.words, text) {
		return errors.New("choose " + words.List(c.words, "or"))
	}
	c.set(text)
	return nil
}

// threads is a flag's value: a number of cores, or zero for all.
type threads int

func (t *threads) Type() string { return "int" }

func (t *threads) String() string { return strconv.Itoa(int(*t)) }

func (t *threads) Set(text string) error {
	n, err := strconv.Atoi(text)
	*t = threads(n)
	if err != nil || n < 0 || n > 4096 {
		return errors.New("give a number from 1 to 4096, or 0 for all cores")
	}
	return nil
}

// size is a flag's value: a number of bytes, such as 512M or 1.5GiB.
type size int64

func (s *size) Type() string { return "size" }

func (s *size) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *size) Set(text string) error { return s.parse(text, leastMemory, "16M") }

// parse is Set with a least size, as a number and as a user would write it.
func (s *size) parse(text string, least float64, spelled string) error {
	number := strings.TrimRight(strings.ToUpper(text), "KMGTIB")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text)[len(number):], "B"), "I")
	x, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	scale := map[string]float64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}[unit]
	x *= scale
	if err != nil || !(least <= x && x < math.MaxInt64) {
		return errors.New("give a size of at least " + spelled + ", such as 512M or 8G")
	}
	*s = size(x)
	return nil
}
