package main

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/pairwise"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// pairwiseEvidence names the certificate that a question about two runs is to write, or to check.
type pairwiseEvidence struct{ proof, check string }

func (e *pairwiseEvidence) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&e.proof, "proof", "", "if the claim holds, write its certificate to this `file`")
	cmd.Flags().StringVar(&e.check, "check", "", "search for nothing, and check the claim's certificate in this `file`")
	cli.Writes(cmd, "proof", kind.Certificate)
	cmd.MarkFlagsMutuallyExclusive("proof", "check")
}

// around asks a question with the certificate in place. An answer comes with an error if only its certificate could
// not be written.
func (e pairwiseEvidence) around(q *pairwise.Question, ask func() (*pairwise.Answer, error)) (*pairwise.Answer, error) {
	if e.check != "" {
		file, err := os.Open(e.check)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		q.Audit.Certificate = file
		return ask()
	}
	if e.proof == "" {
		return ask()
	}
	var certificate bytes.Buffer
	q.Options.Proof = &certificate
	a, err := ask()
	if err != nil || a.Verdict != pairwise.Holds {
		return a, err
	}
	err = fileio.Stream(e.proof, func(w io.Writer) error {
		_, err := certificate.WriteTo(w)
		return err
	})
	if err != nil {
		err = fmt.Errorf("%w: %w", lodestar.ErrNoCertificate, err)
	}
	return a, err
}
