"""A shop where two commits fit the evidence equally, so that `rules` escalates unless memory chooses."""

from tests.support.recorded_shop import POD, broken_shop, forget_good_state

CODEC, ADDRESS = "ConfigMap/settings CODEC", "Deployment/web CATALOG_URL"
COMPLAINT = "gave up with turbo and brotli"


def shop_with_rivals(folder):
    shop, path = broken_shop(folder, good="steady", bad="turbo", data={"CODEC": "zstd"}), "k8s/settings.yaml"
    shop.commit("Compress", {path: (shop.repo / path).read_text().replace("zstd", "brotli")})
    shop.object("ConfigMap", "settings")["data"]["CODEC"] = "brotli"
    shop.logs[f"{POD}/web/previous"] = [COMPLAINT]
    forget_good_state(shop)
    return shop
