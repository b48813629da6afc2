// Package remotecmd holds the commands that talk to a running node over its HTTP API.
package remotecmd

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/warren/internal/benchcmd"
	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/cmd/warren/internal/terminal"
	"github.com/warrenmq/warren/server/text"
)

// Remote holds the global flags, and makes the commands that use them.
type Remote struct {
	flags                 *pflag.FlagSet
	url, vhost            string
	user, password, token string
	caCert                string
	json                  bool
}

// New adds the global flags to the set.
func New(set *pflag.FlagSet) *Remote {
	r := &Remote{flags: set}
	set.StringVar(&r.url, "url", client.DefaultURL, "the `URL` of a node or a load balancer")
	set.StringVar(&r.vhost, "vhost", client.DefaultVhost, "the `vhost` to work in")
	set.StringVar(&r.user, "user", "", "the `user` to log in as")
	set.StringVar(&r.password, "password", "", "that user's `password`; WARREN_PASSWORD keeps it out of the process list")
	set.StringVar(&r.token, "token", "", "a bearer `token` to log in with; likewise WARREN_TOKEN")
	set.StringVar(&r.caCert, "ca-cert", "", "trust the certificates in this PEM `file` instead of the system's")
	flags.AllowEnvironment(set)
	set.BoolVar(&r.json, "json", false, "print JSON, for scripts")
	return r
}

// WantsJSON reports whether --json was given.
func (r *Remote) WantsJSON() bool { return r.json }

// MessageCommands send, receive and move messages.
func (r *Remote) MessageCommands() []*cobra.Command {
	return []*cobra.Command{r.publish(), r.get(), r.consume(), r.ack(), r.reject(), r.release(), r.peek(), r.messages(), r.redrive(), r.purge(), r.outbox(), r.bench()}
}

// TopologyCommands manage what messages pass through.
func (r *Remote) TopologyCommands() []*cobra.Command {
	return []*cobra.Command{r.queues(), r.exchanges(), r.bindings(), r.schedules(), r.consumers(), r.channels(), r.connections(), r.vhosts(), r.definitions()}
}

// AccessCommands manage who may do what.
func (r *Remote) AccessCommands() []*cobra.Command {
	return []*cobra.Command{r.users(), r.tokens(), r.permissions(), r.audit(), r.whoami()}
}

func (r *Remote) bench() *cobra.Command {
	return benchcmd.Command(func() (string, string, http.Header, *http.Client, error) {
		config, err := r.config()
		if err != nil {
			return "", "", nil, nil, err
		}
		login := http.Request{Header: http.Header{}}
		if config.Token != "" {
			login.Header.Set("Authorization", "Bearer "+config.Token)
		} else if config.User != "" {
			login.SetBasicAuth(config.User, config.Password)
		}
		return config.URL, config.Vhost, login.Header, config.HTTPClient, nil
	})
}

// config turns the flags and their variables into a client's configuration.
func (r *Remote) config() (client.Config, error) {
	if err := flags.ReadEnvironment(r.flags); err != nil {
		return client.Config{}, err
	}
	config := client.Config{URL: strings.TrimSpace(r.url), Vhost: r.vhost, User: r.user, Password: r.password, Token: strings.TrimSpace(r.token)}
	switch {
	// An unset shell variable must not send a command to the default node or vhost.
	case config.URL == "" || config.Vhost == "":
		return config, exit.Usagef("--url and --vhost cannot be empty")
	case r.flags.Changed("user") && r.flags.Changed("token"):
		return config, exit.Usagef("give --user or --token, not both")
	case r.flags.Changed("user"):
		config.Token = "" // a flag beats a variable
	case r.user == "" && r.password != "" && (r.token == "" || r.flags.Changed("password")):
		return config, exit.Usagef("the password is for logging in, and needs --user or WARREN_USER beside it")
	}
	if !strings.Contains(config.URL, "://") {
		config.URL = "http://" + config.URL
	}
	if address, err := url.Parse(config.URL); err == nil && address.User != nil {
		if config.User == "" {
			config.User = address.User.Username()
			config.Password, _ = address.User.Password()
		}
		address.User = nil
		config.URL = address.String()
	}
	trust, err := r.trust()
	config.HTTPClient = httpClient(trust)
	return config, err
}

func httpClient(trust *tls.Config) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = trust
	// With Go's two idle connections, the workers of "bench" and "work" would keep redialling.
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, math.MaxInt
	return &http.Client{Transport: transport}
}

func (r *Remote) trust() (*tls.Config, error) {
	trust := &tls.Config{}
	if r.caCert == "" {
		return trust, nil
	}
	file, err := os.Open(r.caCert)
	if err != nil {
		return nil, fmt.Errorf("cannot read --ca-cert: %w", err)
	}
	defer file.Close()
	certificates, err := io.ReadAll(text.Reader(file))
	if err != nil {
		return nil, fmt.Errorf("cannot read --ca-cert: %w", err)
	}
	if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("--ca-cert %s holds no certificate in PEM form", r.caCert)
	}
	return trust, nil
}

// session is one run of a command.
type session struct {
	printer
	ctx    context.Context
	in     io.Reader
	flags  *pflag.FlagSet
	client *client.Client
	api    *api.Client
	vhost  string
}

func (r *Remote) open(cmd *cobra.Command, config client.Config) (*session, error) {
	s := &session{
		printer: printer{out: cmd.OutOrStdout(), errOut: cmd.ErrOrStderr(), json: r.json, onTerminal: terminal.Is(cmd.OutOrStdout())},
		ctx:     cmd.Context(), in: cmd.InOrStdin(), flags: cmd.Flags(), vhost: cmp.Or(config.Vhost, client.DefaultVhost),
	}
	config.Logger = slog.New(slog.NewTextHandler(s.errOut, nil))
	var err error
	if s.client, err = client.New(config); err != nil {
		return nil, &exit.Error{Code: exit.Usage, Err: err}
	}
	s.api = s.client.API()
	return s, nil
}

// command completes cmd so that it checks the names among its arguments, offers them to the shell,
// and runs in a session.
func (r *Remote) command(cmd *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	cmd.Flags().SortFlags = false
	cmd.ValidArgsFunction = r.completeArgument
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(cmd, args); err != nil {
			return err
		}
		config, err := r.config()
		if err != nil {
			return err
		}
		defer config.HTTPClient.CloseIdleConnections()
		s, err := r.open(cmd, config)
		if err != nil {
			return err
		}
		return r.advise(run(s, args), config)
	}
	return cmd
}

// group is a noun with its verbs.
func group(noun, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: noun, Aliases: []string{noun + "s"}, Short: short}
	cmd.AddCommand(verbs...)
	return cmd
}

// advise adds the command line's way out to errors that speak of HTTP.
func (r *Remote) advise(err error, config client.Config) error {
	refused, _ := errors.AsType[*client.Error](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case untrusted:
		return fmt.Errorf("%w; name its authority with --ca-cert", err)
	case errors.Is(err, client.ErrUnauthenticated) && config.Token == "" && config.User == "":
		return errors.New("the node needs a login: give --user and --password, or --token, or set WARREN_USER and WARREN_PASSWORD, or WARREN_TOKEN")
	case errors.Is(err, client.ErrUnavailable) && refused.Status == 0 && !flags.Given(r.flags, "url"):
		return fmt.Errorf("%w; start a node with warren serve, or name one with --url", err)
	}
	return err
}

// checkReachable fails at once where the client's own calls would retry for half a minute.
func (s *session) checkReachable() error {
	_, err := decode[api.Identity](s.api.Whoami(s.ctx))
	return err
}

// given returns the flag's value if it was on the command line, so that a request states nothing else.
func given[T any](s *session, flag string, value T) *T {
	if !s.flags.Changed(flag) {
		return nil
	}
	return &value
}
