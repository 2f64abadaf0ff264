import sqlite3
import stat
import uuid
from contextlib import closing

from ctxedit.hosts.cherry_studio.database import BACKUPS_KEPT
from tests.cherry.app import CLIENT, DIVIDER, text
from tests.transcripts.desk import CLEAR, hits

HISTORY = ["My colour is green.", "I like cats."]
UNDO = "Undo the clear"


async def test_a_clear_keeps_the_message_that_asked_and_says_from_when_it_holds(app, topic):
    other = app.topic().turn("Hello.", "Hi.").turn(CLEAR, "That was yesterday.")

    result = await topic.use(CLEAR, "clear_conversation")

    assert (result["status"], result["effect"]) == ("applied", "native")
    assert "from the user's next message" in result["message"]
    assert topic.sent() == [CLEAR]
    assert other.sent() == ["Hello.", CLEAR]
    [(id, role, status)] = app.run(
        "SELECT id, role, status FROM message WHERE data LIKE '%-clear%'"
    )
    assert (uuid.UUID(id).version, role, status) == (7, "user", "success")


async def test_undo_leaves_every_row_as_it_was(app, topic):
    topic.ask(CLEAR)
    app.run("UPDATE message SET siblings_group_id = 7 WHERE id = ?", topic.prompt)
    earlier = "SELECT * FROM message WHERE id != ? AND created_at <= ? ORDER BY id"
    reply, now = topic.leaf, next(app.clock)
    before = app.run(earlier, reply, now)
    await topic.call("clear_conversation", request=CLEAR)
    topic.finish(text("A joke."))
    assert app.run(earlier, reply, now) != before

    assert (await topic.use(UNDO, "undo"))["effect"] == "native"

    assert app.run(earlier, reply, now) == before
    assert topic.sent() == [*HISTORY, CLEAR, UNDO]
    app.run("INSERT INTO message_fts (message_fts, rank) VALUES ('integrity-check', 1)")


async def test_another_branch_of_the_topic_keeps_its_history(topic):
    fork_at = topic.leaf
    other_branch = topic.turn("I like dogs.", "Good.").leaf
    topic.leaf = fork_at
    await topic.use(CLEAR, "clear_conversation")
    assert topic.sent(other_branch) == [*HISTORY, "I like dogs."]


async def test_the_guard_reads_the_whole_real_message(app, topic):
    words = 'What does "clear everything above" do?'
    result = await topic.use(words, "clear_conversation", request="clear everything above")
    assert result["reason"] == "not_requested"
    assert topic.sent() == [*HISTORY, words]
    assert app.backups() == []


async def test_a_message_sent_during_the_answer_is_the_latest(topic):
    topic.ask(CLEAR)
    topic.add("user", text("Wait, keep it all."))
    assert (await topic.call("clear_conversation", request=CLEAR))["reason"] == "not_requested"


async def test_after_a_yes_the_divider_goes_above_the_message_that_asked(topic):
    words = "Hapus semua percakapan di atas"
    assert (await topic.use(words, "clear_conversation"))["status"] == "needs_confirmation"
    assert (await topic.use("yes", "clear_conversation", request=words))["effect"] == "native"
    assert topic.sent() == [words, "yes"]


async def test_of_two_busy_topics_the_one_that_asked_is_cleared(app, topic):
    other = app.topic().turn("Hello.", "Hi.")
    other.ask("Write a long poem.")
    await topic.use(CLEAR, "clear_conversation")
    assert (topic.sent(), other.sent()) == ([CLEAR], ["Hello.", "Write a long poem."])


async def test_two_topics_that_could_be_it_are_both_left_alone(app, topic):
    app.topic().turn("Hello.", "Hi.").ask(CLEAR)
    topic.ask(CLEAR)
    before = app.tables()
    assert (await topic.call("clear_conversation", request=CLEAR))["reason"] == "unidentified_chat"
    assert (await topic.call("search_context", query="green"))["reason"] == "unidentified_chat"
    assert (await topic.call("exclude_range", start="Noted."))["effect"] == "soft"
    assert app.tables() == before


async def test_a_chat_that_is_no_topic_changes_none(app, topic):
    before = app.tables()
    assert (await topic.call("clear_conversation", request=CLEAR))["effect"] == "soft"
    assert app.tables() == before

    topic.ask("Write a long poem.")
    assert (await topic.call("clear_conversation", request=CLEAR))["reason"] == "unidentified_chat"
    app.run("CREATE TABLE agent_session_message AS SELECT 'pending' AS status")
    assert (await topic.call("search_context", query="green"))["reason"] == "unidentified_chat"


async def test_two_models_that_answer_one_message_clear_once_and_undo_once(app, topic):
    async def both_call(words, tool, **arguments):
        topic.ask(words)
        topic.leaf = topic.prompt
        topic.add("assistant", [], "pending")
        await app.desk.calls(CLIENT, *[(tool, arguments, None)] * 2)
        app.run("UPDATE message SET status = 'success'")

    await topic.use("Start over", "clear_conversation")
    await both_call(CLEAR, "clear_conversation", request=CLEAR)
    assert topic.sent() == [CLEAR]
    await both_call(UNDO, "undo")
    assert topic.sent() == ["Start over", CLEAR, UNDO]


async def test_the_users_own_divider_is_never_removed(topic):
    assert (await topic.use(UNDO, "undo"))["reason"] == "nothing_to_undo"
    await topic.use(CLEAR, "clear_conversation")
    topic.add("user", DIVIDER)
    result = await topic.use(UNDO, "undo")
    assert "not written by ctxedit" in result["message"]
    assert topic.sent() == [UNDO]


async def test_the_model_cannot_undo_or_read_past_a_clear_on_its_own(topic):
    found = await topic.use("Look it up", "search_context", query="green")
    assert hits(found) == [("m1", "My colour is green.", "")]
    await topic.use(CLEAR, "clear_conversation")

    question = "What is my colour?"
    assert hits(await topic.use(question, "search_context", query="green")) == []
    reading = await topic.use(question, "search_context", query="green", include_removed=True)
    assert reading["status"] == "needs_confirmation"
    assert (await topic.use(question, "undo"))["status"] == "needs_confirmation"
    assert topic.sent()[0] == CLEAR


async def test_exclude_and_edit_are_soft_and_are_undone_before_the_clear(topic):
    await topic.use(CLEAR, "clear_conversation")
    topic.turn("I like dogs.", "They bark.")
    assert (await topic.use("Tidy up", "exclude_range", start="They bark"))["effect"] == "soft"
    edited = await topic.use("Tidy up", "edit_message", message="They bark", text="Woof.")
    assert edited["effect"] == "soft"
    effects = [(await topic.use("Undo that", "undo"))["effect"] for _ in range(3)]
    assert effects == ["soft", "soft", "native"]
    assert topic.sent()[:2] == HISTORY


async def test_a_clear_cannot_be_undone_once_the_app_has_summarised_past_it(app, topic):
    await topic.use(CLEAR, "clear_conversation")
    app.run("UPDATE message SET compaction_summary = 'A joke.' WHERE id = ?", topic.leaf)
    assert (await topic.use(UNDO, "undo"))["reason"] == "compacted"


async def test_a_summary_from_before_the_clear_comes_back_with_undo(app, topic):
    app.run("UPDATE message SET compaction_summary = 'Pets.' WHERE id = ?", topic.leaf)
    await topic.use(CLEAR, "clear_conversation")
    assert topic.sent() == [CLEAR]
    assert (await topic.use(UNDO, "undo"))["effect"] == "native"


async def test_each_write_follows_a_private_backup_and_few_are_kept(app, topic):
    for _ in range(BACKUPS_KEPT + 1):
        await topic.use(CLEAR, "clear_conversation")
    topic.ask(CLEAR)
    before = app.tables()[0]

    await topic.call("clear_conversation", request=CLEAR)

    assert [stat.S_IMODE(path.stat().st_mode) for path in app.backups()] == [0o600] * BACKUPS_KEPT
    with closing(sqlite3.connect(app.backups()[-1])) as backup:
        assert backup.execute("SELECT * FROM message ORDER BY id").fetchall() == before


async def test_another_client_never_touches_the_database(app, topic):
    topic.ask(CLEAR)
    assert (await app.desk.call("other", "clear_conversation", request=CLEAR))["effect"] == "soft"
    assert topic.sent() == [*HISTORY, CLEAR]
