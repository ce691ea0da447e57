// Package compat opens what earlier releases saved. Each folder of testdata has a configuration and the state that
// the release of its name wrote for it. Add a folder for each release that changes a schema, and never edit one.
package compat
