# The backlog, and not the count of forwards, so that the alert stays open while a message waits.
resource "google_monitoring_alert_policy" "dead_letters" {
  project               = var.project
  display_name          = "${var.name}: a message couldn't be delivered"
  combiner              = "OR"
  notification_channels = var.notification_channels
  conditions {
    display_name = "A dead letter is waiting"
    condition_threshold {
      filter = join(" AND ", [
        "metric.type = \"pubsub.googleapis.com/subscription/num_undelivered_messages\"",
        "resource.type = \"pubsub_subscription\"",
        "resource.labels.subscription_id = \"${google_pubsub_subscription.dead.name}\"",
      ])
      comparison      = "COMPARISON_GT"
      threshold_value = 0
      duration        = "0s"
      aggregations {
        alignment_period   = "300s"
        per_series_aligner = "ALIGN_MAX"
      }
    }
  }
  documentation {
    mime_type = "text/markdown"
    content   = <<-EOT
      Pub/Sub gave up pushing a message to Warden, so an alert may not have been investigated.
      The log of the Cloud Run service `${var.name}` may say why. Read what waits with
      `gcloud pubsub subscriptions pull ${google_pubsub_subscription.dead.name} --project ${var.project} --limit 100`.
      Add `--auto-ack` to remove it. Until none waits, another dead letter raises no new alert.
    EOT
  }
}

# On Cloud Run the sweep is Warden's only timer, so without it no fix is followed.
resource "google_monitoring_alert_policy" "sweep" {
  project               = var.project
  display_name          = "${var.name}: a sweep failed"
  combiner              = "OR"
  notification_channels = var.notification_channels
  conditions {
    display_name = "Cloud Scheduler's call failed"
    condition_matched_log {
      filter = join(" AND ", [
        "resource.type = \"cloud_scheduler_job\"",
        "resource.labels.job_id = \"${google_cloud_scheduler_job.sweep.name}\"",
        "severity >= ERROR",
      ])
    }
  }
  alert_strategy {
    auto_close = "1800s"
    notification_rate_limit {
      period = "3600s"
    }
  }
  documentation {
    mime_type = "text/markdown"
    content   = <<-EOT
      Warden didn't answer a sweep, or answered with an error. While that lasts, merged fixes aren't verified.
      The log of the Cloud Run service `${var.name}` may say why. Another sweep is tried each minute.
    EOT
  }
}
