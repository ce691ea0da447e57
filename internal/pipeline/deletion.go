package pipeline

import (
	"fmt"
	"strings"
)

// DeletionPolicy says what a destroy does. The zero value is not set, and acts as PolicyDelete.
type DeletionPolicy string

// The policies, as hashicorp/google names them.
const (
	PolicyDelete  DeletionPolicy = "DELETE"
	PolicyPrevent DeletionPolicy = "PREVENT"
	PolicyAbandon DeletionPolicy = "ABANDON"
)

// ParseDeletionPolicy reads a policy in any letter case.
func ParseDeletionPolicy(text string) (DeletionPolicy, error) {
	switch policy := DeletionPolicy(strings.ToUpper(strings.TrimSpace(text))); policy {
	case PolicyDelete, PolicyPrevent, PolicyAbandon:
		return policy, nil
	}
	return "", fmt.Errorf("%q is not a deletion policy: use DELETE, PREVENT or ABANDON", text)
}

// Protects reports whether the policy keeps a destroy from deleting anything.
func (p DeletionPolicy) Protects() bool { return p == PolicyPrevent || p == PolicyAbandon }

// DeletionPolicy is the policy that a part is labelled with, if any.
func (l Labels) DeletionPolicy() DeletionPolicy {
	policy, _ := ParseDeletionPolicy(l[policyLabel])
	return policy
}

func (l Labels) withDeletionPolicy(policy DeletionPolicy) Labels {
	if !policy.Protects() {
		return l.without(policyLabel)
	}
	return l.with(policyLabel, strings.ToLower(string(policy)))
}
