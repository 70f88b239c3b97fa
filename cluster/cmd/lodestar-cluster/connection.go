package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/lodestar-verifier/lodestar/cluster/internal/cluster"
)

// A connection is the flags of every command. They override Temporal's environment variables, which
// override its configuration file.
type connection struct {
	queue, store, profile string
	settings              map[string]*string // by the variable that each overrides
}

func (c *connection) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&c.store, "store", "", "the `folder` that all machines share (default: $LODESTAR_STORE)")
	flags.StringVar(&c.queue, "task-queue", "lodestar",
		"the `name` of the queue that joins submitters and workers of one build")
	flags.StringVar(&c.profile, "profile", "", "the `name` of a profile in Temporal's configuration file")
	tls := new(string)
	flags.BoolFunc("tls", "use TLS, as any other TLS setting or $TEMPORAL_API_KEY implies; --tls=false turns it off",
		func(text string) error {
			on, err := strconv.ParseBool(text)
			*tls = strconv.FormatBool(on)
			return err
		})
	c.settings = map[string]*string{
		"TEMPORAL_ADDRESS": flags.String("address", "",
			"the server's `host:port` (default: "+client.DefaultHostPort+")"),
		"TEMPORAL_NAMESPACE": flags.String("namespace", "",
			"the `name` of Temporal's namespace (default: "+client.DefaultNamespace+")"),
		"TEMPORAL_TLS":                  tls,
		"TEMPORAL_TLS_CLIENT_CERT_PATH": flags.String("tls-cert-path", "", "the client's certificate, a `file`"),
		"TEMPORAL_TLS_CLIENT_KEY_PATH":  flags.String("tls-key-path", "", "the client's private key, a `file`"),
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH": flags.String("tls-ca-path", "",
			"the certificate of the server's authority, a `file`"),
		"TEMPORAL_TLS_SERVER_NAME": flags.String("tls-server-name", "",
			"the `name` that the server's certificate must have"),
	}
}

// Environ and LookupEnv make a connection the environment that Temporal's settings are read from.
func (*connection) Environ() []string { return os.Environ() }

func (c *connection) LookupEnv(name string) (string, bool) {
	if value := c.settings[name]; value != nil && *value != "" {
		return *value, true
	}
	return os.LookupEnv(name)
}

func (c *connection) options() (client.Options, error) {
	o, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFileProfile: c.profile,
		EnvLookup: c})
	o.HostPort = cmp.Or(o.HostPort, client.DefaultHostPort)
	o.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(os.Stderr,
		&slog.HandlerOptions{Level: slog.LevelWarn})))
	return o, err
}

// open connects. The caller closes the cluster's client.
func (c *connection) open(ctx context.Context) (cluster.Cluster, error) {
	to := cluster.Cluster{Store: cluster.Store(cmp.Or(c.store, os.Getenv("LODESTAR_STORE")))}
	if to.Store == "" {
		return to, errors.New("name a folder that all machines share, with --store or LODESTAR_STORE")
	}
	o, err := c.options()
	if err == nil {
		to.Queue, err = cluster.QueueFor(c.queue)
	}
	if err != nil {
		return to, err
	}
	if to.Client, err = client.DialContext(ctx, o); err != nil {
		return to, fmt.Errorf("no Temporal server answers at %s: %w; start one with \"temporal server start-dev\", "+
			"or check --address and the TLS settings", o.HostPort, err)
	}
	return to, to.Store.Create()
}
