// Package safety tests that nothing is lost: rebuilds, guarded deletes, shared parts and faults.
package safety
