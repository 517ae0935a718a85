"""The one comment that Soma keeps on a pull request. It only displays; nothing is ever read back from it."""

from github.Repository import Repository

from soma_action.github.client import asking, persist

MARKER = "<!-- soma:report -->"


def set_comment(repository: Repository, number: int, text: str, *, author: str, create: bool) -> None:
    """Put `text` in our comment. If there is none yet, make one only if `create`."""
    body = f"{MARKER}\n{text}".rstrip()
    issue = repository.get_issue(number)

    def attempt() -> None:
        with asking(f"comment on pull request {number}", "pull-requests: write"):
            for comment in issue.get_comments():
                # Anyone can write the marker, and other workflows write under our name.
                if comment.user and comment.user.login == author and comment.body.startswith(MARKER):
                    if comment.body != body:
                        comment.edit(body)
                    return
            if create:
                issue.create_comment(body)

    persist(attempt)
