from django.urls import path, re_path

from webviz import login, pages
from webviz.api import analysis, claims, contrast, corrections, graph, nodes, status, stories
from webviz.api.base import ID_PATTERN

_NUMBER_PATTERN = "(?P<number>[0-9]{1,15})"
_STORY_PATTERN = f"(?P<story_id>{ID_PATTERN})"

urlpatterns = [
    path("", pages.render_index),
    path("login", login.log_in),
    path("logout", login.log_out),
    path("api/graph", graph.get_graph),
    path("api/timeline", graph.get_timeline),
    path("api/emerging", graph.get_emerging),
    path("api/download.<slug:suffix>", graph.download_graph),
    path("api/contested", claims.list_contested),
    path("api/groupings", contrast.get_groupings),
    path("api/contrast", contrast.get_contrast),
    path("api/contrast.<slug:suffix>", contrast.download_contrast),
    path("api/claims", claims.list_claims),
    path("api/claims/count", claims.get_claim_count),
    re_path(f"^api/claims/(?P<claim_id>{ID_PATTERN})$", claims.get_claim_detail),
    re_path(f"^api/claims/(?P<claim_id>{ID_PATTERN})/posts$", claims.list_claim_posts),
    path("api/events", stories.list_event_rows),
    re_path(f"^api/events/{_STORY_PATTERN}$", stories.get_event_detail),
    path("api/stories", stories.list_stories),
    re_path(f"^api/stories/{_STORY_PATTERN}$", stories.get_story_detail),
    re_path(f"^api/stories/{_STORY_PATTERN}/posts$", stories.list_story_posts),
    re_path(
        f"^api/stories/{_STORY_PATTERN}/threads/(?P<post_key>{ID_PATTERN})$",
        stories.list_thread_posts,
    ),
    path("api/nodes", nodes.search_nodes),
    re_path(f"^api/nodes/(?P<node_id>{ID_PATTERN})$", nodes.get_node_detail),
    re_path(f"^api/nodes/(?P<node_id>{ID_PATTERN})/posts$", nodes.list_node_posts),
    path("api/prototypes", status.list_prototypes),
    re_path(f"^api/prototypes/{_NUMBER_PATTERN}/posts$", status.list_prototype_posts),
    path("api/filters", status.list_filter_values),
    path("api/status", status.get_store_status),
    path("api/runs", status.get_runs),
    path("api/corrections", corrections.handle_corrections),
    re_path(f"^api/corrections/{_NUMBER_PATTERN}$", corrections.undo_correction),
    re_path(f"^api/corrections/{_NUMBER_PATTERN}/redo$", corrections.redo_correction),
    path("api/analyse", analysis.analyze_post),
]
handler400 = pages.handle_bad_request
handler404 = pages.handle_not_found
handler500 = pages.handle_server_error
