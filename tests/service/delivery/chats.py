"""Stand-ins for chats. Each refuses what its service refuses, and shows what a reader would see.

Markup that takes effect is shown as ⟦its kind⟧, and a link as its address.
"""

import html
import json
import re

from markdown_it import MarkdownIt

SLACK = "https://hooks.slack.com/services/T0000AAAA/B0000BBBB/MadeUpSlackToken00000000"
DISCORD = "https://discord.com/api/webhooks/123456789012345678/MadeUpDiscordToken"


def teams_url(mock):
    return f"workflows://127.0.0.1:{mock.port}/MadeUpFlow/MadeUpSignature"


def ntfy_url(server, topic="bolts"):
    return f"ntfy://127.0.0.1:{server.port}/{topic}?mode=private"


class Chat:
    """The `answer` of a `Mock`. `read` gives a title and a text, or None for a refusal."""

    def __init__(self, read):
        self._read, self.shown = read, []

    def __call__(self, post):
        if (shown := self._read(post)) is None:
            return 400
        self.shown.append(shown)
        return 200, "ok", {}


def read_slack(post):
    [attachment] = post["attachments"]
    if "blocks" in attachment:
        title, text = (block["text"]["text"] for block in attachment["blocks"][:2])
        # docs.slack.dev/reference/block-kit: the header block, and the text object.
        if len(title) > 150 or len(text) > 3000:
            return None
    else:
        # api.slack.com/changelog/2018-04-truncating-really-long-messages
        title, text = attachment["title"], attachment["text"][:40_000]
    # Slack's guide to formatting: &, < and > are control characters, and only they are decoded.
    return [
        re.sub("&(amp|lt|gt);", lambda found: html.unescape(found[0]), marked)
        for marked in (re.sub("<[^>]*>", "⟦mention or link⟧", each) for each in (title, text))
    ]


_DISCORD_MARKUP = re.compile(
    r"\\(?P<escaped>[^0-9A-Za-z\s])"
    r"|\[[^\]]*\]\((?P<masked>https?://[^\s)]+)\)"
    r"|<(?P<bracketed>https?://[^\s>]+)>"
    r"|(?P<bare>https?://[^\s<]+)"  # Within an address, a backslash is no escape.
    r"|[*_~`|]|<[@#]|^[#>-]+ |:[a-z]+:",
    re.MULTILINE,
)


def read_discord(post):
    # Discord's developer documentation, "Execute Webhook": content is up to 2000 characters.
    if len(post["content"]) > 2000:
        return None
    # Without `allowed_mentions`, these call on people wherever they stand.
    text = re.sub("@everyone|@here", "⟦mention⟧", post["content"])
    text = _DISCORD_MARKUP.sub(lambda m: m[m.lastgroup] if m.lastgroup else "⟦markup⟧", text)
    return text.split("\r\n", 1)


def read_teams(post):
    card = post["attachments"][0]["content"]
    # Microsoft's guide to incoming webhooks: a message is 28 KB at most.
    if len(json.dumps(card)) > 28_000:
        return None
    mentions = "⟦mention⟧" * len(card["msteams"].get("entities", ()))
    return [_commonmark(block["text"]) + mentions for block in card["body"]]


def _commonmark(text):
    """learn.microsoft.com/adaptive-cards/create/textfeatures: a TextBlock is read as that."""
    page = MarkdownIt().render(text).replace("</p>\n<p>", "\0").strip().replace("\n", " ")
    page = re.sub('<a href="([^"]*)">.*?</a>', r"\1", re.sub("^<p>|</p>$", "", page))
    return html.unescape(re.sub("<[^>]*>", "⟦markup⟧", page)).replace("\0", "\n\n")


def read_ntfy(post):
    # docs.ntfy.sh/publish, "Limitations", and its server.go, which reads twice as much of JSON.
    size = len(json.dumps(post, ensure_ascii=False).encode())
    if len(post["message"].encode()) >= 4096 or size > 8192:
        return None
    # It passes the title on as a header, and decodes that.
    return re.sub(r"=\?[\w-]+\?[bq]\?\S*\?=", "⟦decoded⟧", post["title"]), post["message"]
