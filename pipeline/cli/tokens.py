"""The `token` commands: create, list and revoke access tokens of the web app."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import AsJson, WorkspaceOption, open_workspace
from pipeline.cli.terminal import print_json, print_line, print_table
from pipeline.common.logging import log

if TYPE_CHECKING:
    from pipeline.moderation.tokens import TokenStore

NameArgument = Annotated[str, typer.Argument(help="The person or program, as the verdict log shows it.")]

app = typer.Typer(help="Give each user of the web app a token of their own.", no_args_is_help=True)


@app.command("create")
def create_token(
    name: NameArgument,
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow no verdicts.")] = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Print a new token. Once a workspace has one, the app requires sign-in."""
    print_line(_open_token_store(workspace).create_token(name, can_write=not read_only))
    log.info("Give this token to %s. It is not stored, and cannot be shown again.", name)


@app.command("list")
def list_tokens(as_json: AsJson = False, workspace: WorkspaceOption = Path()) -> None:
    """Show who has a token, and who had one."""
    records = _open_token_store(workspace).list_tokens()
    if as_json:
        print_json([record.model_dump(mode="json") for record in records])
    elif not records:
        print_line("No tokens have been created.")
    else:
        rows = [
            (
                record.name,
                "moderator" if record.can_write else "read-only",
                record.created_at.date(),
                record.revoked_at.date() if record.revoked_at else "",
            )
            for record in records
        ]
        print_table(["Name", "Access", "Created", "Revoked"], rows)


@app.command("revoke")
def revoke_token(name: NameArgument, workspace: WorkspaceOption = Path()) -> None:
    """Revoke a token and end its sessions, also in a running server."""
    _open_token_store(workspace).revoke_token(name)
    print_line(f"Revoked the token of {name}. Their decisions stay in the log.")


def _open_token_store(directory: Path) -> TokenStore:
    from pipeline.moderation.tokens import TokenStore

    return TokenStore(open_workspace(directory))
