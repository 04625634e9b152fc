from pipeline.inference.attributes.queries import list_attribute_values
from pipeline.models import Attribute, Mention, Node


def test_list_attribute_values_separates_nodes_with_same_label(ingest_posts):
    ingest_posts(["The dam collapsed.", "The bridge collapsed."], nre="off")
    Node.objects.update(label="Mercury")
    for post_id, mention_index in Mention.objects.values_list("post", "mention_index"):
        Attribute.objects.create(
            post_id=post_id, mention_index=mention_index, name="colour", value="red", confidence=0.9
        )
    assert [(row["node"], row["posts"]) for row in list_attribute_values()] == [("Mercury", 1)] * 2
