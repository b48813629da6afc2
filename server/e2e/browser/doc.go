// Package browser tests the console and the API reference in Chromium, against real nodes. The tests have the build
// tag "browser"; .ci/suites/30-console installs what they need and runs them.
//
// To look at every page, or to renew docs/reference/console.png from routing-light.png:
//
//	go test -tags browser ./server/e2e/browser -screenshots /tmp/console
package browser
