"""A note's new title or tags reach what the memory already has from it."""

import pytest

from tests.files.support import serve
from tests.notes.support import write_notes

LINES = "- Rows\n- PIN is 4711\n- Lives in Oslo\n- knows [[Bo]]\n"


@pytest.mark.parametrize("file", ["a.md", "Ash Lund.md"])
async def test_a_retitled_note_keeps_its_entity(tmp_path, memory, file):
    folder = write_notes(
        tmp_path / "vault", {"a.md": f"# Ash\n{LINES}", "Bo.md": "- likes [[Ash]]"}
    )
    memory.take(folder)
    async with serve(memory.path) as tools:
        await tools.add_observations(observations=[{"entityName": "Ash", "contents": ["Sings"]}])
        pin = {"entityName": "Ash", "observations": ["PIN is 4711"]}
        await tools.delete_observations(deletions=[pin], permanent=True)
    (folder / "a.md").unlink()
    edited = {file: f"# Ash Lund\n{LINES.replace('Oslo', 'Rome')}", "Bo.md": "- likes [[Ash Lund]]"}
    report = memory.take(write_notes(folder, edited))
    assert (report.renamed, report.ended, report.observations, report.relations) == (1, 1, 1, 0)
    assert memory.facts == {"Ash Lund": ["Rows", "Sings", "Lives in Rome"], "Bo": []}
    assert memory.entities["Ash Lund"].aliases == ["Ash"]
    assert memory.relations == {("Ash Lund", "knows", "Bo"), ("Bo", "likes", "Ash Lund")}

    memory.take(folder)
    assert memory.change_id is None
    memory.take(write_notes(folder, {file: "# Ash Lund\n- Lives in Rome"}))
    assert memory.past("Ash Lund") == ["Rows", "Lives in Oslo"]
    assert memory.relations == {("Bo", "likes", "Ash Lund")}
    assert memory.take(write_notes(folder, {file: "# Ash Lund\n- knows [[Bo]]"})).relations == 1


async def test_a_new_title_revives_no_deleted_link(tmp_path, memory):
    files = {"a.md": "- likes [[z]]", "z.md": "# Zoe\n- Rows\n- knows [[a]]"}
    memory.take(write_notes(tmp_path / "vault", files))
    async with serve(memory.path) as tools:
        links = [{"from": a, "relationType": type, "to": b} for a, type, b in memory.relations]
        await tools.delete_relations(relations=links)
    edited = {"z.md": files["z.md"].replace("Zoe", "Zoe Lund")}
    assert memory.take(write_notes(tmp_path / "vault", edited)).renamed == 1
    assert (len(links), memory.relations) == (2, set())


async def test_a_name_given_in_the_memory_outlasts_a_new_title(memory):
    memory.take_text("a.md", "# Ash\nRows")
    async with serve(memory.path) as tools:
        await tools.update_entities(name="Ash", newName="Skipper")
    memory.take_text("a.md", "# Ash Lund\nRows")
    assert memory.facts == {"Skipper": ["Rows"]}


@pytest.mark.parametrize(
    ("type", "edited", "expected"),
    [
        ("note", {"a.md": "# Cy\nDives"}, {"Ash": [], "Cy": ["Dives"]}),
        ("person", {"a.md": "# Cy\nRows"}, {"Ash": [], "Cy": ["Rows"]}),
        ("note", {"a.md": "# Cy\nRows", "Ash.md": "Dives"}, {"Ash": ["Dives"], "Cy": ["Rows"]}),
    ],
    ids=["another subject", "only joined", "name still in use"],
)
def test_a_new_title_does_not_rename_what_is_not_the_note(tmp_path, memory, type, edited, expected):
    memory.take_text("people.csv", f"Name,Type\nAsh,{type}")
    memory.take(write_notes(tmp_path / "vault", {"a.md": "# Ash\nRows"}))
    memory.take(write_notes(tmp_path / "vault", edited))
    assert memory.facts == expected


async def test_edited_tags_reach_stored_facts(memory):
    def take(tags, category):
        report = memory.take_text("Ash.md", f"---\ntags: {tags}\n---\n- [{category}] Rows\n- Sings")
        assert (report.observations, report.ended) == (0, 0)
        return stored()

    def stored():
        return [set(details.tags) for _, details in memory.entities["Ash"].facts()]

    memory.take_text("Ash.md", "---\ntags: crew\n---\n- [sport] Rows\n- Sings")
    async with serve(memory.path) as tools:
        update = {"oldContent": "Sings", "newContent": "Sings", "tags": ["choir"]}
        await tools.update_observations(entityName="Ash", **update)
    assert take("crew, club", "sport") == [{"sport", "crew", "club"}, {"choir", "club"}]
    assert take("crew", "hobby") == [{"hobby", "crew"}, {"choir"}]
    assert take("club", "hobby") == [{"hobby", "club"}, {"choir", "club"}]
    async with serve(memory.path) as tools:
        await tools.undo_change(changeId=memory.change_id)
    assert stored() == [{"hobby", "crew"}, {"choir"}]
