package serve

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"sync"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/internal/app/inspect"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/network/arch"
)

// A model is a network that the client has loaded.
type model struct {
	name     string
	network  *network.Network
	compiled *lodestar.Model
	sum      func() string // of its file, as a certificate names it
	confined bool          // its features were given apart from its file, and so bound every region
}

func sum(data []byte) string {
	hash := sha256.Sum256(data)
	return hex.EncodeToString(hash[:])
}

// A handle names a model: it is the ID of the call that loaded it.
type handle int64

func (c *call) model(h handle) (*model, error) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	if m := c.server.models[int64(h)]; m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("no model has the handle %d", h)
}

type loadArgs struct {
	Name string
	Path string // where the file is or was, if it is one
	Data part   // the file's contents; without them it is read, and they are in the reply

	Shapes        []network.Shape
	Outputs       []string
	Layers        string
	CheckpointKey string `json:"checkpoint_key"`
	Physical      bool
	IgnoreLimits  bool `json:"ignore_limits"`

	// These take the place of the model's own.
	Columns, Classes []string
	Features         *feature.Table
	IgnoreFeatures   bool `json:"ignore_features"`
}

// name gives a network the names that the client has for it.
func (a *loadArgs) name(net *network.Network) error {
	if a.Columns != nil {
		if len(a.Columns) != net.Inputs() {
			return fmt.Errorf("the model has %s, but %s named",
				words.Count(net.Inputs(), "input"), words.Count(len(a.Columns), "column"))
		}
		net.Names.Columns = a.Columns
	}
	if a.Classes != nil {
		if len(a.Classes) != max(net.Outputs(), 2) { // a single output tells two classes apart
			return fmt.Errorf("the model has %s, but the classes are %q", words.Count(net.Outputs(), "output"), a.Classes)
		}
		net.Names.Classes = a.Classes
	}
	if features := cmp.Or(a.Features, net.Names.Features); features != nil {
		return net.SetFeatures(features)
	}
	return nil
}

func (a *loadArgs) options() (o format.ModelOptions, err error) {
	o = format.ModelOptions{
		InputShapes: a.Shapes, CheckpointKey: a.CheckpointKey, Physical: a.Physical, IgnoreLimits: a.IgnoreLimits,
		IgnoreFeatures: a.IgnoreFeatures,
		Outputs:        a.Outputs,
	}
	if a.Layers != "" {
		o.Layers, err = arch.Parse(a.Layers)
	}
	return o, err
}

func load(c *call, a *loadArgs) (object, error) {
	options, err := a.options()
	if err != nil {
		return nil, err
	}
	reply, data := object{}, c.bytes(a.Data)
	if a.Data == 0 {
		data, err = fileio.ReadFileContext(c.ctx, a.Path)
		if err != nil {
			return nil, err
		}
		reply["data"] = c.attachBytes(data)
	}
	net, external, err := format.DecodeModel(c.ctx, a.Path, data, options)
	if err != nil {
		return nil, err
	}
	if err := a.name(net); err != nil {
		return nil, err
	}
	// By these the client tells, when it loads the model again, whether the weights are still the same.
	sums := map[string]string{}
	for _, name := range external {
		sums[name], err = new(fileio.Hasher).Sum(fileio.StampOf(run.Model{Path: a.Path}.Beside(name)))
		if err != nil {
			return nil, err
		}
	}
	reply["external"] = sums
	reply["inputs"], reply["outputs"] = tensors(net, net.In), tensors(net, net.Out)
	reply["names"] = net.Names
	reply["totals"] = inspect.Summarize(a.Name, net).Totals()

	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	if c.ctx.Err() == nil { // or else it has been dropped
		c.server.models[c.id] = &model{
			name: a.Name, network: net, compiled: lodestar.Compile(net), confined: a.Features != nil,
			sum: sync.OnceValue(func() string { return sum(data) }),
		}
	}
	return reply, c.ctx.Err()
}

func tensors(net *network.Network, values []network.Value) (list []object) {
	for _, v := range values {
		layer := &net.Layers[v]
		list = append(list, object{"name": layer.Name, "shape": append([]int{}, layer.Shape...), "type": layer.Type.String()})
	}
	return list
}

type modelArgs struct{ Model handle }

func describe(c *call, a *modelArgs) (object, error) {
	m, err := c.model(a.Model)
	if err != nil {
		return nil, err
	}
	return object{"text": inspect.Summarize(m.name, m.network).String()}, nil
}

func toONNX(c *call, a *modelArgs) (object, error) {
	m, err := c.model(a.Model)
	if err != nil {
		return nil, err
	}
	data, err := onnx.Encode(m.network)
	return object{"data": c.attachBytes(data)}, err
}

type evaluateArgs struct {
	Model  handle
	Inputs part // of any number of samples
}

// evaluate runs the model on each sample, exactly as on a counterexample.
func evaluate(c *call, a *evaluateArgs) (object, error) {
	m, err := c.model(a.Model)
	if err != nil {
		return nil, err
	}
	inputs := c.floats(a.Inputs)
	in, out := m.network.Inputs(), m.network.Outputs()
	if len(inputs)%in != 0 {
		return nil, fmt.Errorf("there are %d numbers, but the model takes %d at a time", len(inputs), in)
	}
	outputs := memory.Make[float64](len(inputs) / in * out)
	parallel.For(runtime.GOMAXPROCS(0), len(inputs)/in, func(_, i int) {
		if c.ctx.Err() == nil {
			copy(outputs[i*out:], m.network.Eval(inputs[i*in:][:in]))
		}
	})
	return object{"outputs": c.attach(outputs...)}, c.ctx.Err()
}
