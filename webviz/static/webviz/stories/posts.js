// A story's posts, each with the words behind its stance, its parent and its thread.
import { fetchJson } from "../api.js";
import { createElement, formatCount, formatNumber } from "../dom.js";
import { createLazyDetails, createPaginatedList, renderPost } from "../widgets.js";

const MAX_INDENTED_DEPTH = 5;

function renderStancePost(post, details = []) {
  const hasCue = post.pieces.some(({ role }) => role);
  const stance = post.stance ? createElement(`b.${post.stance}`, post.stance) : "not in this story";
  const basis = post.stance && post.stance !== "comment" && !hasCue && "judged from the whole post";
  const item = renderPost(post, [stance, basis, ...details]);
  item.dataset.stance = post.stance;
  return item;
}

async function loadThread(storyId, openedPost) {
  const path = `stories/${storyId}/threads/${openedPost.key}?`;
  return createPaginatedList(path, await fetchJson(path), "posts", (post) => {
    const item = renderStancePost(post, [post.depth > MAX_INDENTED_DEPTH && `level ${post.depth}`]);
    item.style.setProperty("--depth", Math.min(post.depth, MAX_INDENTED_DEPTH));
    item.ariaLevel = post.depth + 1;
    item.ariaCurrent = post.key === openedPost.key ? "true" : null;
    return item;
  });
}

function renderParent({ author, pieces }) {
  const text = pieces.map((piece) => piece.text).join("");
  return createElement(
    "blockquote.note",
    "In reply to",
    author && [" ", createElement("b", author)],
    ": ",
    createElement("bdi", text),
  );
}

export function renderStoryPost(storyId, post) {
  const item = renderStancePost(post, [post.copies > 1 && `${formatCount(post.copies, "post")} with this text`]);
  if (post.parent) item.querySelector(".body").before(renderParent(post.parent));
  if (post.parent || post.replies) {
    const replyCount =
      post.replies > 0 && `: ${formatNumber(post.replies)} direct ${post.replies > 1 ? "replies" : "reply"}`;
    const thread = createLazyDetails(["Thread", replyCount], () => loadThread(storyId, post));
    item.append(Object.assign(thread, { className: "thread" }));
  }
  return item;
}
