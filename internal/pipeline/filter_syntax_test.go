package pipeline

import "testing"

func TestFilter(t *testing.T) {
	attributes := map[string]string{"name": "com", "iana.org/tag": "みんな"}
	for text, want := range map[string]bool{
		``:                                 true,
		`attributes:name`:                  true,
		`NOT attributes:name`:              false,
		`-attributes:other`:                true,
		`attributes:"iana.org/tag"`:        true,
		`attributes.name = "co"`:           false,
		`attributes.name != "com"`:         false,
		`attributes.other != "com"`:        true,
		`attributes.other = ""`:            false,
		`hasPrefix(attributes.name, "co")`: true,
		`hasPrefix(attributes.other, "")`:  false,
		`attributes."iana.org/tag" = "\u307F\u3093\u306A"`:                   true,
		`attributes:a OR attributes:b OR attributes:name`:                    true,
		`NOT attributes:a AND attributes:name AND attributes:b`:              false,
		"(attributes:name\n) AND (NOT attributes:a OR attributes.a = \"1\")": true,
	} {
		passes, err := ParseFilter(text)
		if err != nil || passes(attributes) != want {
			t.Errorf("%s: want %v, error %v", text, want, err)
		}
	}
}

func TestMalformedFiltersAreRefused(t *testing.T) {
	for _, text := range []string{
		`data = "x"`,
		`attributes.type == "charge"`,
		`attributes.type = charge`,
		`attributes.type`,
		`attributes:type = "charge"`,
		`attribute.type = "charge"`,
		`attributes.type = "charge`,
		`attributes:a and attributes:b`,
		`attributes:a AND attributes:b OR attributes:c`,
		`attributes:a AND`,
		`(attributes:a`,
		`hasPrefix(attributes.a)`,
	} {
		if _, err := ParseFilter(text); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}
