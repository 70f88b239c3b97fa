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
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/fileio"
)

// A checkpoint is a line with checkpointTitle and the format's version, a line with the state in
// JSON, the vectors as little-endian float32, and the SHA-256 of all that.
const (
	checkpointTitle   = "lodestar checkpoint "
	checkpointVersion = "1"
)

func (r *run) vectors() [][]float32 {
	return [][]float32{r.values, r.best, r.optimizer.first, r.optimizer.second}
}

// fingerprint identifies the model, the data and the options that a resumed run must share.
func (r *run) fingerprint() string {
	hash, opts := sha256.New(), r.opts
	opts.Epochs, opts.Ramp, opts.Patience, opts.KeepLast = 0, 0, 0, false
	_ = json.NewEncoder(hash).Encode(opts) // neither the options nor a hash can fail
	fmt.Fprintln(hash, r.Labels)
	numbers := [][]float32{r.values, r.Inputs, r.Targets}
	for i, l := range r.net.Layers {
		fmt.Fprintln(hash, l.Op.String(), l.Args, l.Shape)
		if r.spans[i] == nil && l.Parameters() > 0 {
			numbers = append(numbers, l.Tensors()[0].Float32s())
		}
	}
	var buffer []byte
	for _, list := range numbers {
		for part := range slices.Chunk(list, 1<<14) {
			buffer, _ = binary.Append(buffer[:0], binary.LittleEndian, part)
			hash.Write(buffer)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (r *run) save() error {
	if r.opts.Checkpoint == "" {
		return nil
	}
	header, err := json.Marshal(r.state)
	if err != nil {
		return err
	}
	data := fmt.Appendf(nil, "%s%s\n%s\n", checkpointTitle, checkpointVersion, header)
	for _, v := range r.vectors() {
		data, _ = binary.Append(data, binary.LittleEndian, v) // float32 always encodes
	}
	sum := sha256.Sum256(data)
	return fileio.WriteFile(r.opts.Checkpoint, append(data, sum[:]...))
}

// resume loads the checkpoint. If there is none yet it saves one, to learn early that it can.
func (r *run) resume() error {
	if r.opts.Checkpoint == "" {
		return nil
	}
	r.Fingerprint = r.fingerprint()
	data, err := os.ReadFile(r.opts.Checkpoint)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return r.save()
	}
	if err != nil {
		return err
	}
	if err := r.restore(data); err != nil {
		return fmt.Errorf("%s: %w", r.opts.Checkpoint, err)
	}
	return nil
}

func (r *run) restore(data []byte) error {
	rest, ok := bytes.CutPrefix(data, []byte(checkpointTitle))
	if !ok {
		return errors.New("this is not a checkpoint, and was left as it is; name another file")
	}
	version, rest, _ := bytes.Cut(rest, []byte("\n"))
	if string(version) != checkpointVersion {
		return fmt.Errorf("the checkpoint has format %.8q, but this Lodestar reads format %s; resume with the version that wrote it", version, checkpointVersion)
	}
	damaged := errors.New("the checkpoint is damaged; delete it to start afresh")
	header, rest, _ := bytes.Cut(rest, []byte("\n"))
	var saved state
	if end := len(data) - sha256.Size; len(rest) < sha256.Size || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) ||
		json.Unmarshal(header, &saved) != nil || saved.Best < 0 || saved.Best > len(saved.History) {
		return damaged
	}
	if saved.Fingerprint != r.Fingerprint {
		return errors.New("the checkpoint is of a run with another model, other data or other options; " +
			"repeat that command, name another file, or delete this one to start afresh")
	}
	for _, v := range r.vectors() {
		n, err := binary.Decode(rest, binary.LittleEndian, v)
		if err != nil {
			return damaged
		}
		rest = rest[n:]
	}
	r.state = saved
	return nil
}
