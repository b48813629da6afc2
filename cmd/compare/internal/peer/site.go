// Package peer starts Warren and the systems that it is compared with, on loopback, and drives the
// latter for package bench.
package peer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/warrenmq/warren/storage/localpg"
)

// Lab holds what all runs share.
type Lab struct {
	// Root is Warren's source folder, and Dir is for data: its disk is the one that is measured.
	Root, Dir string
	// WarrenProgram is built from Root if it is empty.
	WarrenProgram string
	// Release is the last release: a program, or else a commit of Root's repository.
	Release string
	// RabbitMQHome is the folder whose bin holds rabbitmq-server and Erlang.
	RabbitMQHome     string
	PostgresSettings map[string]string
	// Versions gains an entry for each program that is started.
	Versions map[string]string

	releaseProgram string
}

// Site is a set of servers that start empty and end together. A lab has one at a time, so that no idle
// server takes CPU or disk from the one being measured.
type Site struct {
	lab      *Lab
	dir      string
	postgres *localpg.Server
	cleanups []func() error
}

// With gives a new site to the function, then stops its servers and removes their data.
func (l *Lab) With(use func(*Site) error) (err error) {
	s := &Site{lab: l}
	if s.dir, err = os.MkdirTemp(l.Dir, "site"); err != nil {
		return err
	}
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			err = errors.Join(err, cleanup())
		}
		err = errors.Join(err, os.RemoveAll(s.dir))
	}()
	syscall.Sync() // so that what the last site left unwritten does not delay this one's fsyncs
	return use(s)
}

func (s *Site) onClose(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

func (s *Site) path(name string) string { return filepath.Join(s.dir, name) }

// output runs a program to its end and returns what it printed.
func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	var complaints strings.Builder
	command.Dir, command.Stderr = dir, &complaints
	printed, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command, err, complaints.String())
	}
	return strings.TrimSpace(string(printed)), nil
}
