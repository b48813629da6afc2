package server

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func issue(t *testing.T, serial int64) pemPair {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	signed, err := x509.CreateCertificate(nil, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return pemPair{
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}

func TestABadPairKeepsTheOldCertificateAndIsLoggedOnce(t *testing.T) {
	dir := t.TempDir()
	config := Config{TLSCert: filepath.Join(dir, "cert"), TLSKey: filepath.Join(dir, "key")}
	write := func(pair pemPair) {
		for path, content := range map[string]string{config.TLSCert: pair.chain, config.TLSKey: pair.key} {
			check(t, os.WriteFile(path, []byte(content), 0o600))
			if content == "" {
				check(t, os.Remove(path))
			}
		}
	}
	old, renewed := issue(t, 1), issue(t, 2)
	write(old)
	held, err := config.loadCertificate()
	check(t, err)
	served := held.tlsConfig()
	for _, step := range []struct {
		files  pemPair
		logged string
		serial int64
	}{
		{old, "", 1},
		{pemPair{renewed.chain, old.key}, "does not match", 1},
		{pemPair{renewed.chain[:100], renewed.key}, "keeps its certificate", 1},
		{pemPair{renewed.chain + old.chain[:100], renewed.key}, "cut off", 1},
		{pemPair{renewed.chain + strings.Repeat("\n", largestPEMFile), renewed.key}, "larger than 1 MiB", 1},
		{pemPair{}, "keeps its certificate", 1},
		{renewed, "using the renewed", 2},
	} {
		var log bytes.Buffer
		write(step.files)
		for range 3 {
			held.renew(slog.New(slog.NewTextHandler(&log, nil)))
		}
		if said := log.String(); !strings.Contains(said, step.logged) || strings.Count(said, "\n") != min(1, len(step.logged)) {
			t.Errorf("logged %q, want %q once", said, step.logged)
		}
		if got, err := served.GetCertificate(nil); err != nil || got.Leaf.SerialNumber.Int64() != step.serial {
			t.Errorf("after %q the certificate is not number %d (%v)", step.logged, step.serial, err)
		}
	}
}
