"""What the web UI, the terminal UI and the commands show and do.

opening     `Editor`: opening a conversation, and changing it. Start here
workspace   one conversation at one moment; `views` has its blocks, `history` its changes
previews    what a change would do; `reliance` finds what rests on the blocks that it removes
inspection  what the model receives, measured; `inventory` lists its tools and skills,
            and `tools_and_skills` changes them
branch_list the branches, each with its edits and the size of its next request
savings     what the router would choose, and what is safe to drop
snapshots   a request, frozen; `sharing` writes one to a file and reads it back
export      a conversation as JSON or Markdown
purging     deleting a conversation's text, on request or by age
"""
