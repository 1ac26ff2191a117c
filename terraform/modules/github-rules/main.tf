# A token that can push can also merge, so these rules are what limit Warden. Its App can bypass none.

resource "github_repository_ruleset" "reviewed" {
  repository  = var.repository
  name        = "Changes to ${var.branch} are reviewed"
  target      = "branch"
  enforcement = "active"
  conditions {
    ref_name {
      include = ["refs/heads/${var.branch}"]
      exclude = []
    }
  }
  rules {
    deletion         = true
    non_fast_forward = true
    pull_request {
      required_approving_review_count = 1
      dismiss_stale_reviews_on_push   = true
    }
    dynamic "required_status_checks" {
      for_each = length(var.required_checks) > 0 ? [var.required_checks] : []
      content {
        dynamic "required_check" {
          for_each = required_status_checks.value
          content {
            context = required_check.value
          }
        }
      }
    }
  }
}

locals {
  restricted = {
    branch = { exclude = ["refs/heads/warden/**/*"], apps = setunion(var.bot_app_ids, var.merge_app_ids) }
    tag    = { exclude = [], apps = [] }
  }
}

# The one for branches covers the deployed branch too, so the App can't merge what a person has approved.
resource "github_repository_ruleset" "people_only" {
  for_each    = local.restricted
  repository  = var.repository
  name        = "Only people change a ${each.key}"
  target      = each.key
  enforcement = "active"
  conditions {
    ref_name {
      include = ["~ALL"]
      exclude = each.value.exclude
    }
  }
  rules {
    creation = true
    update   = true
    deletion = true
  }
  dynamic "bypass_actors" {
    for_each = var.team_ids
    content {
      actor_type  = "Team"
      actor_id    = bypass_actors.value
      bypass_mode = "always"
    }
  }
  dynamic "bypass_actors" {
    for_each = each.value.apps
    content {
      actor_type  = "Integration"
      actor_id    = bypass_actors.value
      bypass_mode = "always"
    }
  }
}

# A bot that may push branches must not be able to merge them too.
resource "github_repository_ruleset" "merges" {
  repository  = var.repository
  name        = "Only people merge into ${var.branch}"
  target      = "branch"
  enforcement = "active"
  conditions {
    ref_name {
      include = ["refs/heads/${var.branch}"]
      exclude = []
    }
  }
  rules {
    update = true
  }
  dynamic "bypass_actors" {
    for_each = var.team_ids
    content {
      actor_type  = "Team"
      actor_id    = bypass_actors.value
      bypass_mode = "always"
    }
  }
  dynamic "bypass_actors" {
    for_each = var.merge_app_ids
    content {
      actor_type  = "Integration"
      actor_id    = bypass_actors.value
      bypass_mode = "always"
    }
  }
}

resource "github_repository_environment" "protected" {
  for_each          = toset(keys(var.environments))
  repository        = var.repository
  environment       = each.key
  can_admins_bypass = false
  # By name, since `protected_branches` admits every branch where none has a classic protection rule.
  deployment_branch_policy {
    protected_branches     = false
    custom_branch_policies = true
  }
}

resource "github_repository_environment_deployment_policy" "branch" {
  for_each       = toset(keys(var.environments))
  repository     = var.repository
  environment    = github_repository_environment.protected[each.key].environment
  branch_pattern = var.branch
}

resource "github_actions_environment_variable" "this" {
  for_each = merge([
    for environment, variables in var.environments : {
      for name, value in variables :
      "${environment} ${name}" => { environment = environment, name = name, value = value }
    }
  ]...)
  repository    = var.repository
  environment   = github_repository_environment.protected[each.value.environment].environment
  variable_name = each.value.name
  value         = each.value.value
}
