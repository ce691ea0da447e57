package pipeline

import "slices"

// The roles that we grant.
const (
	rolePublisher     = "roles/pubsub.publisher"
	roleSubscriber    = "roles/pubsub.subscriber"
	roleDataEditor    = "roles/bigquery.dataEditor"
	roleObjectCreator = "roles/storage.objectCreator"
	roleBucketReader  = "roles/storage.legacyBucketReader"
)

// standsIn reports whether a predefined role holds the permission for which we grant another.
// roles/pubsub.serviceAgent, despite its name, holds none of them.
func standsIn(role, granted string) bool {
	var others []string
	switch granted {
	case rolePublisher, roleSubscriber:
		others = []string{"roles/pubsub.editor", "roles/pubsub.admin", "roles/editor", "roles/owner"}
	case roleDataEditor:
		others = []string{"roles/bigquery.dataOwner", "roles/bigquery.admin"}
	case roleObjectCreator:
		others = []string{"roles/storage.objectUser", "roles/storage.objectAdmin", "roles/storage.admin"}
	case roleBucketReader:
		others = []string{"roles/storage.legacyBucketWriter", "roles/storage.legacyBucketOwner", "roles/storage.admin"}
	}
	return role == granted || slices.Contains(others, role)
}
