# Warden on Cloud Run, watching one AKS cluster that one GitHub repository deploys to. See docs/deployment.md.

locals {
  repository = "${var.github.owner}/${var.github.repository}"
  secret     = "secret-manager:projects/${var.google.project}/secrets"
  ledger_key = "warden-ledger-key"
  app_key    = "warden-app-key"
  webhook    = "warden-webhook"
  tokens     = { for name in keys(var.people) : name => "warden-token-${name}" }
}

module "project" {
  source    = "../modules/google-project"
  project   = var.google.project
  region    = var.google.region
  secrets   = concat([local.ledger_key, local.app_key, local.webhook], values(local.tokens))
  vertex_ai = var.gemini
}

module "firestore" {
  source   = "../modules/google-firestore"
  project  = module.project.project
  location = var.google.region
}

module "cluster" {
  source             = "../modules/azure-aks"
  name               = var.azure.cluster
  location           = var.azure.location
  admin_group_ids    = var.azure.admin_group_ids
  reader_subject     = module.project.service_account.unique_id
  repository_subject = var.github.subject
  namespaces         = var.namespaces
}

module "repository" {
  source       = "../modules/github-rules"
  repository   = var.github.repository
  team_ids     = var.github.team_ids
  environments = module.cluster.appliers

  bot_app_ids   = var.github.bot_app_ids
  merge_app_ids = var.github.merge_app_ids
}

module "service" {
  source          = "../modules/google-service"
  count           = var.image == null ? 0 : 1
  project         = module.project.project
  project_number  = module.project.project_number
  region          = var.google.region
  image           = var.image
  service_account = module.project.service_account.email
  database        = module.firestore.database
  alerts_topic    = module.project.alerts_topic
  secrets         = module.project.secrets
  environment     = var.gemini ? { GOOGLE_CLOUD_PROJECT = var.google.project } : {}

  notification_channels = var.notification_channels

  settings = {
    engine = var.gemini ? "gemini" : "rules"
    ledger = { signing_key = "${local.secret}/${local.ledger_key}" }
    auth = {
      closed = ["alerts"] # they come through the topic
      people = [
        for name, role in var.people : { name = name, role = role, token = "${local.secret}/${local.tokens[name]}" }
      ]
    }
    forge = {
      kind           = "github"
      repository     = local.repository
      app_id         = var.github.app_id
      private_key    = "${local.secret}/${local.app_key}"
      webhook_secret = "${local.secret}/${local.webhook}"
    }
    estates = [
      for environment, namespace in var.namespaces : {
        name       = environment
        namespaces = [namespace]
        aks        = module.cluster.reader
        repo       = "https://github.com/${local.repository}.git"
        branch     = "main"
        path       = "overlays/${environment}"
      }
    ]
  }
}

module "archive" {
  source             = "../modules/google-archive"
  count              = var.image == null ? 0 : 1
  project            = module.project.project
  region             = var.google.region
  image              = var.image
  database           = module.firestore.database
  signing_key_secret = local.ledger_key
  retention_days     = var.ledger_retention.days
  locked             = var.ledger_retention.locked
  depends_on         = [module.project]

  notification_channels = var.notification_channels
}

module "relay" {
  source         = "../modules/google-relay"
  count          = var.relay_image == null ? 0 : 1
  project        = module.project.project
  project_number = module.project.project_number
  topic          = module.project.alerts_topic
  issuer         = module.cluster.issuer
  image          = var.relay_image
}
