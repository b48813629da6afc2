package server

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
)

const largestPEMFile = 1 << 20

// certificate is the last good pair that the files of --tls-cert and --tls-key held.
type certificate struct {
	chainFile, keyFile string
	current            atomic.Pointer[tls.Certificate]
	// seen is what the files held at the last look. Their content is compared, since a swap of links may keep their times.
	seen pemPair
}

type pemPair struct{ chain, key string }

// loadCertificate returns nil for plain HTTP.
func (c Config) loadCertificate() (*certificate, error) {
	if c.TLSCert == "" {
		return nil, nil
	}
	loaded := &certificate{chainFile: c.TLSCert, keyFile: c.TLSKey}
	if _, err := loaded.reload(); err != nil {
		return nil, fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
	}
	return loaded, nil
}

// tlsConfig follows renewals. Each listener needs its own, since net/http adds its protocols to the one that it is given.
func (c *certificate) tlsConfig() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
	}
}

// renew takes up a new pair, and logs once for each change of the files.
func (c *certificate) renew(log *slog.Logger) {
	switch changed, err := c.reload(); {
	case !changed:
	case err != nil:
		log.Warn("--tls-cert and --tls-key have changed and cannot be used, so the node keeps its certificate", "error", err)
	default:
		log.Info("using the renewed TLS certificate", "expires", c.current.Load().Leaf.NotAfter)
	}
}

func (c *certificate) reload() (changed bool, err error) {
	chain, chainErr := readPEM(c.chainFile)
	key, keyErr := readPEM(c.keyFile)
	files := pemPair{string(chain), string(key)}
	if files == c.seen && c.current.Load() != nil {
		return false, nil
	}
	c.seen = files
	if err := cmp.Or(chainErr, keyErr); err != nil {
		return true, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return true, err
	}
	if endsWithinBlock(chain) {
		return true, errors.New("the last certificate of the chain is cut off")
	}
	c.current.Store(&pair)
	return true, nil
}

func readPEM(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, largestPEMFile+1))
	if len(content) > largestPEMFile {
		return content, fmt.Errorf("%s is larger than %d MiB", path, largestPEMFile>>20)
	}
	return content, err
}

// endsWithinBlock finds a half-written chain, of which crypto/tls would use the first part.
func endsWithinBlock(content []byte) bool {
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		content = rest
	}
	return bytes.Contains(content, []byte("-----BEGIN"))
}
