package campaign

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// certify returns the certificate of a search by input splits, or nil if that does not soon prove q.
func certify(net *nn.Network, q *property.Query, a lodestar.Arithmetic) []byte {
	var file bytes.Buffer
	o := lodestar.Options{Threads: 1, Arithmetic: a, Proof: &file}
	o.Method, o.NoAttack = lodestar.MethodInputs, true
	ctx, cancel := context.WithTimeout(context.Background(), time.Second/20)
	defer cancel()
	r, err := lodestar.Verify(ctx, net, q, o)
	if err != nil || r.Verdict != lodestar.Unsat {
		return nil
	}
	return file.Bytes()
}

// relabel makes a certificate for real arithmetic claim float32.
func relabel(certificate []byte) []byte {
	steps := fixture.Must(io.ReadAll(fixture.Must(gzip.NewReader(bytes.NewReader(certificate)))))
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	fixture.Must(w.Write(bytes.Replace(steps, []byte(`"real"`), []byte(`"float32"`), 1)))
	if err := w.Close(); err != nil {
		panic(err)
	}
	return file.Bytes()
}

// The point breaks the query only as the model runs. So the steps that prove it in real arithmetic are all but
// right for float32, and only the checker's allowance for rounding tells them from a proof.
func TestPlantedInCertificates(t *testing.T) {
	outcomes := tally{}
	for seed := range seeds(t, 60) {
		in, _ := plantBy(rand.New(rand.NewPCG(uint64(seed), 8)), func(m *maker, in *instance) (*site, trap) {
			m.typ, m.regime = nn.Float32, pick(m, plain, cancelling, offset)
			in.name, in.arithmetic = "ReLU layers", problem.Float32
			s := m.site(1 + m.IntN(2))
			s.features = m.rectified(m.rectified(s.features, 6), 6)
			return s, m.trapOf("corner", "spike", "level")
		})
		check := func(q *property.Query, certificate []byte) error {
			_, err := lodestar.Check(t.Context(), in.net, q, bytes.NewReader(certificate), lodestar.Options{})
			return err
		}
		q := fixture.Must(in.query(0))
		if certificate := certify(in.net, q, lodestar.ArithmeticReal); certificate != nil {
			outcomes["forged"]++
			if check(q, relabel(certificate)) == nil {
				t.Errorf("false proof: the checker accepts a real proof of instance %d (%s) for float32", seed, in.name)
			}
		}
		q, a := fixture.Must(in.query(1e-3)), [...]lodestar.Arithmetic{"", lodestar.ArithmeticFloat32}[seed%2]
		if certificate := certify(in.net, q, a); certificate != nil {
			outcomes["honest"]++
			if err := check(q, certificate); err != nil {
				t.Errorf("the checker rejects a proof of instance %d (%s) in arithmetic %q: %v", seed, in.name, a, err)
			}
		}
	}
	t.Logf("certificates:%v", outcomes)
	if full(t) && len(outcomes) < 2 {
		t.Error("the family needs both forged and honest certificates")
	}
}

func init() {
	mutate("checker's allowance", TestPlantedInCertificates, 1,
		within("func (a *allowance) layer(", `a\.slack\[l\.start\+i\]`, "_"))
	mutate("checker's renewal", TestPlantedInCertificates, 1,
		within("func (a *allowance) renewed(", "layers: 1", "layers: a.layers"))
}
