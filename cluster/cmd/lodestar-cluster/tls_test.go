package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

// Temporal's server for development has no TLS, so a proxy on loopback puts that in front of it.
func TestMutualTLS(t *testing.T) {
	r := newRig(t)
	server, _ := r.certificate("server")
	_, clientPool := r.certificate("client")
	r.certificate("stranger")
	r.behindTLS(&tls.Config{
		Certificates: []tls.Certificate{server}, NextProtos: []string{"h2"},
		ClientCAs: clientPool, ClientAuth: tls.RequireAndVerifyClientCert,
	})
	files, err := filepath.Abs("../../../testdata/cases/narrow_spike")
	check(t, err)
	verify := func(flags ...[]string) *process {
		command := []string{"verify", filepath.Join(files, "model.onnx"), filepath.Join(files, "unsat.vnnlib")}
		return r.start(append(command, slices.Concat(flags...)...)...)
	}
	trust := func(name string) []string { return []string{"--tls-ca-path", name + ".pem", "--tls-server-name", name} }
	identity := []string{"--tls-cert-path", "client.pem", "--tls-key-path", "client.key"}
	r.worker(append(trust("server"), identity...)...)
	verify(trust("server"), identity).ends(0, "unsat\n")
	verify(trust("stranger"), identity).ends(1, "TLS settings", "x509")
	verify(trust("server")).ends(1, "TLS settings")
	verify().ends(1, "TLS settings")
}

// certificate makes one that signs itself, and saves it as NAME.pem and NAME.key.
func (r *rig) certificate(name string) (tls.Certificate, *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(nil)
	check(r, err)
	template := &x509.Certificate{
		DNSNames: []string{name}, NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = name
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(r, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(r, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	check(r, os.WriteFile(filepath.Join(r.folder, name+".pem"), text, 0o600))
	check(r, os.WriteFile(filepath.Join(r.folder, name+".key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(text)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private}, pool
}

// behindTLS makes the rig's later commands reach its server through a proxy.
func (r *rig) behindTLS(config *tls.Config) {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	check(r, err)
	r.Cleanup(func() { listener.Close() })
	server := "127.0.0.1:" + r.port
	r.port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, server)
		}
	}()
}

func relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		io.Copy(server, client)
		server.Close()
	}()
	io.Copy(client, server)
}
