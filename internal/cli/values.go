package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/job"
)

// Seconds is a flag's value: a decimal number of seconds, or zero for no limit.
type Seconds time.Duration

// Type, String and Set implement pflag.Value.
func (s *Seconds) Type() string { return "seconds" }

// String implements pflag.Value.
func (s *Seconds) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'g', -1, 64)
}

// Set implements pflag.Value.
func (s *Seconds) Set(text string) error {
	d, err := job.ParseSeconds(text)
	*s = Seconds(d)
	return err
}

// size is a flag's value: a number of bytes, such as 512M or 1.5GiB.
type size int64

func (s *size) Type() string { return "size" }

func (s *size) String() string { return strconv.FormatFloat(float64(*s)/(1<<30), 'g', -1, 64) + "GiB" }

func (s *size) Set(text string) error {
	const least = 16 << 20
	number := strings.TrimRight(strings.ToUpper(text), "KMGTIB")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text)[len(number):], "B"), "I")
	x, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	scale := map[string]float64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}[unit]
	if x *= scale; err != nil || !(least <= x && x < math.MaxInt64) {
		return errors.New("give a size of at least 16M, such as 512M or 8G")
	}
	*s = size(x)
	return nil
}
