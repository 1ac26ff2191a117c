locals {
  # COMPOSITE_INDEXES in warden/store/firestore/queries.py. A field that starts with - descends.
  indexes = [
    ["warden_alerts", "is_waiting", "order"],
    ["warden_alerts", "is_waiting", "estate", "order"],
    ["warden_incidents", "is_open", "order"],
    ["warden_incidents", "estate", "due"],
    ["warden_entries", "incident", "position"],
    ["warden_entries", "incident", "-position"],
    ["warden_entries", "kind", "-written"],
    ["warden_entries", "kind", "-turn"],
    ["warden_entries", "agent", "-turn"],
    ["warden_entries", "tool", "-turn"],
    ["warden_entries", "rule", "-turn"],
    ["warden_entries", "estate", "-turn"],
  ]
  with_records = ["alerts", "checkpoints", "entries", "incidents", "marks", "notices", "rules"]
}

resource "google_firestore_database" "this" {
  project                 = var.project
  name                    = var.database
  location_id             = var.location
  type                    = "FIRESTORE_NATIVE"
  delete_protection_state = "DELETE_PROTECTION_ENABLED"
  deletion_policy         = "ABANDON"
}

# An export can be audited, but only a backup can be restored.
resource "google_firestore_backup_schedule" "daily" {
  project   = var.project
  database  = google_firestore_database.this.name
  retention = "${7 * 24 * 3600}s"
  daily_recurrence {}
}

resource "google_firestore_index" "composite" {
  for_each    = { for index in local.indexes : join(" ", index) => index }
  project     = var.project
  database    = google_firestore_database.this.name
  collection  = each.value[0]
  query_scope = "COLLECTION"
  dynamic "fields" {
    for_each = slice(each.value, 1, length(each.value))
    content {
      field_path = trimprefix(fields.value, "-")
      order      = startswith(fields.value, "-") ? "DESCENDING" : "ASCENDING"
    }
  }
}

# A record is up to 1 MB of JSON that no query reads. An empty index_config turns its indexes off.
resource "google_firestore_field" "record" {
  for_each   = toset(local.with_records)
  project    = var.project
  database   = google_firestore_database.this.name
  collection = "warden_${each.key}"
  field      = "record"
  index_config {}
}
