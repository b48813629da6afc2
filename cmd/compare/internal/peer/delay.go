package peer

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// delayDatabase starts a proxy that lengthens each round trip to the database, and returns the URL that
// leads through it. Like PostgreSQL, it listens on a socket in a private folder.
func (s *Site) delayDatabase(ctx context.Context, databaseURL string, roundTrip time.Duration) (string, error) {
	address, err := url.Parse(databaseURL)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "warren-delay") // the site's folder may be too long for a socket's path
	if err != nil {
		return "", err
	}
	s.onClose(func() error { return os.RemoveAll(dir) })
	query := address.Query()
	socket := ".s.PGSQL." + query.Get("port")
	target := filepath.Join(query.Get("host"), socket)
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(dir, socket))
	if err != nil {
		return "", err
	}
	s.onClose(listener.Close)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := new(net.Dialer).DialContext(ctx, "unix", target); err == nil {
				go relay(near, far, roundTrip)
			} else {
				_ = near.Close() // the node reports it
			}
		}
	}()
	query.Set("host", dir)
	address.RawQuery = query.Encode()
	return address.String(), nil
}

// relay joins two connections until either ends. The answers bear the whole delay, since every sleep
// overshoots a little. It reads on while earlier bytes wait, so the delay does not limit throughput.
func relay(near, far net.Conn, delay time.Duration) {
	defer near.Close()
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	type chunk struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan chunk, 1024)
	go func() {
		defer close(underWay)
		buffer := make([]byte, 64<<10)
		for {
			n, err := far.Read(buffer)
			if err != nil {
				return
			}
			underWay <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for next := range underWay {
		time.Sleep(time.Until(next.due))
		_, _ = near.Write(next.data) // a failure ends the copy above, and so this loop
	}
}
