package e2e

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
)

// Kubernetes links each file of a secret through a link to a folder, and swaps that link.
func TestACertificateIsRenewedByASwapOfLinks(t *testing.T) {
	t.Parallel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	mount := t.TempDir()
	issue := func(serial int64) {
		public, private, err := ed25519.GenerateKey(nil)
		check(err)
		template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
		signed, err := x509.CreateCertificate(nil, template, template, public, private)
		check(err)
		var written server.Config
		withCertificate(t, tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private})(&written)
		version := t.TempDir()
		check(os.Rename(written.TLSCert, filepath.Join(version, "tls.crt")))
		check(os.Rename(written.TLSKey, filepath.Join(version, "tls.key")))
		check(os.Symlink(version, filepath.Join(mount, "..data_tmp")))
		check(os.Rename(filepath.Join(mount, "..data_tmp"), filepath.Join(mount, "..data")))
	}
	issue(1)
	for _, name := range []string{"tls.crt", "tls.key"} {
		check(os.Symlink(filepath.Join("..data", name), filepath.Join(mount, name)))
	}
	node := servertest.Start(t, func(c *server.Config) {
		c.TLSCert, c.TLSKey = filepath.Join(mount, "tls.crt"), filepath.Join(mount, "tls.key")
	})
	served := func() int64 {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(node.URL(), "https://"), &tls.Config{InsecureSkipVerify: true})
		check(err)
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].SerialNumber.Int64()
	}
	if serial := served(); serial != 1 {
		t.Fatalf("the node starts with certificate %d", serial)
	}
	issue(2)
	apitest.Eventually(t, "the node serves the new certificate", func() bool { return served() == 2 })
}
