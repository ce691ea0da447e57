# Outside the check block: inside one, it would make every `plan -detailed-exitcode` exit with 2.
data "deadletter_audit" "project" {
  ignore = ["no-backoff"]
}

# Warns in every plan while any subscription of the project loses or strands messages.
check "dead_letters_are_kept" {
  assert {
    condition = data.deadletter_audit.project.error_count == 0
    error_message = join("\n", [
      for f in data.deadletter_audit.project.findings : "${f.code}: ${f.message}" if f.severity == "error"
    ])
  }
}
