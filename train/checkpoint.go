package train

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A Checkpoint is a file that holds runs of [Train] as they stood after an epoch. It serves several
// runs in a row, as pruning needs, if they are repeated in the same order.
//
// Train writes it at the end of an epoch once five seconds have passed since the last time. Call
// [Checkpoint.Save] for the epochs since.
type Checkpoint struct {
	path    string
	runs    []*snapshot
	begun   int // how many runs have taken their place
	unsaved bool
	due     time.Time
}

// A snapshot is one run in a checkpoint.
type snapshot struct {
	state
	Fingerprint string
	Bytes       int // the length of vectors

	vectors  []byte
	identify func() string // gives the fingerprint of a new run, which is costly and so left until a save
}

// The file is a line with checkpointTitle and the format's version; for each run a line with its
// snapshot in JSON, and its vectors as little-endian float32; and the SHA-256 of all that.
const (
	checkpointTitle   = "lodestar checkpoint "
	checkpointVersion = "2"
)

// The time between two saves is at least saveInterval, and at least workPerSave times as long as the last one took.
const (
	saveInterval = 5 * time.Second
	workPerSave  = 20
)

var errDamaged = errors.New("the checkpoint is damaged; delete it to start afresh")

// OpenCheckpoint reads the file at path, if there is one. It writes nothing.
func OpenCheckpoint(path string) (*Checkpoint, error) {
	c := &Checkpoint{path: path, due: time.Now().Add(saveInterval)}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return c, fileio.CheckOutput(path)
	} else if err != nil {
		return nil, err
	}
	if c.runs, err = decodeRuns(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func decodeRuns(data []byte) (runs []*snapshot, err error) {
	rest, ok := bytes.CutPrefix(data, []byte(checkpointTitle))
	if !ok {
		return nil, errors.New("this is not a checkpoint, and was left as it is; name another file")
	}
	version, rest, _ := bytes.Cut(rest, []byte("\n"))
	if string(version) != checkpointVersion {
		return nil, fmt.Errorf("the checkpoint has format %.8q, but this Lodestar reads format %s; "+
			"resume with the version that wrote it", version, checkpointVersion)
	}
	end := len(data) - sha256.Size
	if len(rest) < sha256.Size || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return nil, errDamaged
	}
	for rest = rest[:len(rest)-sha256.Size]; len(rest) > 0; {
		header, body, _ := bytes.Cut(rest, []byte("\n"))
		s := new(snapshot)
		if json.Unmarshal(header, s) != nil || s.Best < 0 || s.Best > len(s.History) || s.Bytes < 0 || s.Bytes > len(body) {
			return nil, errDamaged
		}
		s.vectors, rest = body[:s.Bytes:s.Bytes], body[s.Bytes:]
		runs = append(runs, s)
	}
	return runs, nil
}

// Epochs returns how many the checkpoint holds, over all of its runs.
func (c *Checkpoint) Epochs() (n int) {
	for _, s := range c.runs {
		n += len(s.History)
	}
	return n
}

// Save brings the file up to the last epoch that ended.
func (c *Checkpoint) Save() error {
	if !c.unsaved {
		return nil
	}
	start, data := time.Now(), []byte(checkpointTitle+checkpointVersion+"\n")
	for _, s := range c.runs {
		if s.Fingerprint == "" {
			s.Fingerprint = s.identify()
		}
		header, err := json.Marshal(s)
		if err != nil {
			return err
		}
		data = append(data, header...)
		data = append(data, '\n')
		data = append(data, s.vectors...)
	}
	sum := sha256.Sum256(data)
	err := fileio.WriteFile(c.path, append(data, sum[:]...))
	c.unsaved = err != nil
	c.due = time.Now().Add(max(saveInterval, workPerSave*time.Since(start)))
	return err
}

// resume gives r the next place, and the state that is saved there.
func (c *Checkpoint) resume(r *run) error {
	r.identify = r.identifier()
	c.begun++
	if c.begun > len(c.runs) {
		return nil
	}
	s := c.runs[c.begun-1]
	r.state = s.state
	// More epochs in an earlier run would undo the later ones.
	if s.Fingerprint != r.identify() || c.begun < len(c.runs) && !r.finished() {
		return fmt.Errorf("%s: the checkpoint is of a run with another model, other data or other options; "+
			"repeat that command, name another file, or delete this one to start afresh", c.path)
	}
	rest := s.vectors
	for _, v := range r.vectors() {
		n, err := binary.Decode(rest, binary.LittleEndian, v)
		rest = rest[n:]
		if err != nil {
			return fmt.Errorf("%s: %w", c.path, errDamaged)
		}
	}
	return nil
}

// keep takes in the run that began last, at the end of an epoch.
func (c *Checkpoint) keep(r *run) error {
	if c.begun > len(c.runs) {
		c.runs = append(c.runs, &snapshot{identify: r.identify})
	}
	s := c.runs[len(c.runs)-1]
	s.state, s.vectors = r.state, memory.Grow(s.vectors[:0], 4*len(r.values)*len(r.vectors()))
	for _, v := range r.vectors() {
		s.vectors = appendFloats(s.vectors, v)
	}
	s.Bytes, c.unsaved = len(s.vectors), true
	if time.Now().Before(c.due) {
		return nil
	}
	return c.Save()
}
