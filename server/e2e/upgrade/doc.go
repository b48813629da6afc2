// Package upgrade holds today's code to the last release: its data must open whole, and its clients must work.
// The tests have the build tag compat, and .ci/suites/25-upgrade runs them.
package upgrade
