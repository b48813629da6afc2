package peer

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/procfs"

	"github.com/warrenmq/warren/cmd/internal/bench/warren"
)

// Login is how clients identify themselves to Warren.
type Login int

// With a password or a token, the client is an ordinary user, whose rights are checked.
const (
	NoLogin Login = iota
	PasswordLogin
	TokenLogin
)

// Setup says how to run Warren. The zero value is one node of today's program, beside its database.
type Setup struct {
	Login Login
	// Release runs the last release instead.
	Release bool
	// OtherNodes share the database and the clients.
	OtherNodes int
	// RoundTrip is added between the nodes and the database.
	RoundTrip time.Duration
	// AMQPListen, if set, is where a single node serves AMQP.
	AMQPListen string
}

// Node is a "warren serve" process with a database of its own.
type Node struct {
	warren.Server
	*Database
	pid int
}

// Warren starts a node, and any others that the setup asks for.
func (s *Site) Warren(ctx context.Context, setup Setup) (*Node, error) {
	find := s.lab.findWarren
	if setup.Release {
		find = s.lab.findRelease
	}
	program, err := find(ctx)
	if err != nil {
		return nil, err
	}
	node := &Node{}
	if node.Database, err = s.newDatabase(ctx); err != nil {
		return nil, err
	}
	databaseURL, password := node.Database.URL, rand.Text()
	if setup.RoundTrip > 0 {
		if databaseURL, err = s.delayDatabase(ctx, databaseURL, setup.RoundTrip); err != nil {
			return nil, err
		}
	}
	args, environment := []string{"--database-url", databaseURL}, []string(nil)
	if setup.AMQPListen != "" {
		args = append(args, "--amqp-listen", setup.AMQPListen)
	}
	if setup.Login == NoLogin {
		args = append(args, "--no-auth")
	} else {
		environment = []string{"WARREN_ADMIN_PASSWORD=" + password}
	}
	if node.Server, node.pid, err = s.serve(ctx, program, args, environment); err != nil {
		return nil, err
	}
	for range setup.OtherNodes {
		other, _, err := s.serve(ctx, program, args, environment)
		if err != nil {
			return nil, err
		}
		node.OtherURLs = append(node.OtherURLs, other.URL)
	}
	if setup.Login == NoLogin {
		return node, nil
	}
	return node, node.logIn(ctx, setup.Login, password)
}

func (s *Site) serve(ctx context.Context, program string, args, environment []string) (server warren.Server, pid int, err error) {
	ports, err := freePorts(1)
	if err != nil {
		return server, 0, err
	}
	address := loopback + ":" + ports[0]
	server = warren.Server{URL: "http://" + address, Vhost: "default", Client: s.httpClient()}
	pid, err = s.launch(ctx, program, append([]string{"serve", "--listen", address}, args...), environment, func() error {
		return server.Call(ctx, http.MethodGet, "/readyz", nil, nil)
	})
	return server, pid, err
}

func (n *Node) logIn(ctx context.Context, login Login, password string) error {
	const user = "bench"
	n.Header = basic("admin", password)
	if err := n.Call(ctx, http.MethodPut, "/v1/users/"+user, map[string]string{"password": password}, nil); err != nil {
		return err
	}
	rights := map[string]string{"configure": "^bench-", "write": "^bench-", "read": "^bench-"}
	if err := n.Call(ctx, http.MethodPut, n.Path("permissions", user), rights, nil); err != nil {
		return err
	}
	n.Header = basic(user, password)
	if login == PasswordLogin {
		return nil
	}
	var made struct {
		Token string `json:"token"`
	}
	err := n.Call(ctx, http.MethodPost, "/v1/users/"+user+"/tokens", nil, &made)
	n.Header.Set("Authorization", "Bearer "+made.Token)
	return err
}

func basic(user, password string) http.Header {
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}}
}

// httpClient keeps a connection for every worker, and uses no proxy.
func (s *Site) httpClient() *http.Client {
	transport := &http.Transport{MaxIdleConnsPerHost: math.MaxInt, DisableCompression: true}
	s.onClose(func() error {
		transport.CloseIdleConnections()
		return nil
	})
	return &http.Client{Transport: transport}
}

// Memory returns the bytes that the node has resident now, and the most that it ever had.
func (n *Node) Memory() (now, peak float64, err error) {
	process, err := procfs.NewProc(n.pid)
	if err != nil {
		return 0, 0, fmt.Errorf("cannot read the node's memory: %w", err)
	}
	status, err := process.NewStatus()
	return float64(status.VmRSS), float64(status.VmHWM), err
}

// CPUSeconds is the processor time that the node has used, without its database's.
func (n *Node) CPUSeconds() (float64, error) {
	process, err := procfs.NewProc(n.pid)
	if err != nil {
		return 0, fmt.Errorf("cannot read the node's processor time: %w", err)
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}

// StoredBytes is the size of all of Warren's tables and indexes.
func (n *Node) StoredBytes(ctx context.Context) (float64, error) {
	return n.Number(ctx, `SELECT sum(pg_total_relation_size(oid)) FROM pg_class
		WHERE relnamespace = 'warren'::regnamespace AND relkind = 'r'`)
}
