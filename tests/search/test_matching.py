"""Which texts a query finds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mms.errors import InvalidRequest
from mms.search.synonyms import add_synonym, built_in_pairs, list_synonyms, remove_synonym
from mms.search.text import related_words
from mms.search.text.stemming import stem
from mms.search.text.words import name_key
from tests.search.memory import Memory

BYSTANDERS = {
    "Garden": ["Tomatoes grow by the south wall", "Watered every evening"],
    "山田": ["週末は山に登る", "メンバーは五人"],
    "王伟": ["全部都很顺利"],
}


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("Deploys on Fridays", "when do we deploy?"),
        ("Went hiking in Norway", "go hike"),
        ("Has three children", "child"),
        ("Is allergic to peanuts", "allergies"),
        ("Uses node.js", "node.js"),
        ("Uses node.js", "nodejs"),
        ("Uses node.js", "node"),
        ("Uses NodeJS", "node.js"),
        ("blue-heron cluster", "blue-heron"),
        ("blue-heron cluster", "heron"),
        ("blue heron cluster", "blue-heron"),
        ("PaymentGateway", "gateway"),
        ("payment_gateway", "PaymentGateway"),
        ("See src/PaymentGateway.java", "paymentgateway"),
        ("The HTTPServer class", "server"),
        ("Fails with ERR_PAY_4021", "ERR_PAY_4021"),
        ("Fails with ERR_PAY_4021", "4021"),
        ("Fixed in 9fceb02d0ae5", "9fceb02"),
        ("Costs 1,200 euros", "1200"),
        ("Runs Python 3.11.", "3.11"),
        ("Mail ash@example.org", "ash@example.org"),
        ("Built on .NET", ".net"),
        ("Writes C#.", "c#"),
        ("José", "jose"),
        ("Jose", "JOSÉ"),
        ("Jose\u0301", "josé"),
        ("Lives in Łódź", "lodz"),
        ("Hauptstraße 5", "hauptstrasse"),
        ("İstanbul", "istanbul"),
        ("Ash’s laptop", "ash"),
        ("O'Brien", "obrien"),
        ("Acme™ tools", "acme"),
        ("Ｐｙｔｈｏｎ", "python"),
        ("Живёт в Москве", "живет"),
        ("Живёт в Москве", "москва"),
        ("Ο Οδυσσέας", "οδυσσεασ"),
        ("يُحِبُّ القَهْوَة", "القهوة"),
        ("वह हिन्दी बोलती है", "हिन्दी"),
        ("Launched 🚀 today", "🚀"),
        ("Зовут Иван", "Ивана"),
        ("Кормит кошку", "кошка"),
        ("Купил новый дом", "новая"),
        ("Έχει δύο γάτες", "γάτα"),
        ("يقرأ الكتاب", "كتاب"),
        ("दो लड़के खेलते हैं", "लड़का"),
        ("Wohnt in einem Haus", "Wo sind die Häuser?"),
        ("Elle chante le soir", "Qui est en train de chanter ?"),
        ("Trabaja en casa", "¿Dónde y con quién trabajó?"),
        ("Uses v1.22", "1.22"),
        ("Uses 1.22", "v1.22"),
        ("Due on 14 July", "14th"),
        ("Writes C#", "csharp"),
        ("Born in Los Angeles", "los"),
        ("His son is six", "did the son die?"),
        ("ทำงานเป็นวิศวกร", "ทำงานอะไร"),
        ("Terraform", "terra"),
        ("Terraform", "terrafrom"),
        ("Is on call", "oncall"),
        ("Timezone is CET", "time zone"),
        ("Terraform", "tf"),
        ("Terraform", "rafor"),
        ("Uses k8s", "kubernetes"),
        ("Studies machine learning", "ML"),
        ("Studies ML", "machine learning"),
        ("Runs on Postgres", "postgresql"),
        ("Works in IT", "who is in IT?"),
        ("To be or not to be", "to be"),
        ("Her wife is a vet", "spouse"),
        ("Her wife is a vet", "spouses"),
        ("Sees a physician in May", "doctor"),
        ("Plays the cello", "which instruments?"),
        ("Bought a sedan", "car"),
        ("Has a dog", "animals"),
        ("Age 32", "how old?"),
        ("Uses MySQL", "sql"),
        ("Lost a notebook", "book"),
        ("The LSPClient class", "LSP"),
        ("今天討論了軟體開發", "开发"),
        ("今天讨论了软件开发", "開發"),
        ("住在台灣", "台湾"),
        ("就在這裡", "这里"),
        ("她養了一隻貓", "猫"),
        ("他的頭髮很長", "头发"),
        ("她养了一只猫", "我的貓呢？"),
        ("今天讨论了部署方案", "部署"),
        ("她养了一只猫", "猫"),
        ("她养了一只猫", "我的猫呢？"),
        ("她养了一只猫", "他养猫吗"),
        ("サーバーの移行は延期", "ｻｰﾊﾞ"),
        ("サーバーの移行は延期", "さーばー"),
        ("サーバーの移行は延期", "移行はいつ？"),
        ("サーバの移行は延期", "サーバー"),
        ("りんごを毎日食べる", "リンゴ"),
        ("猫を飼っている", "猫の名前は？"),
        ("大阪に住んでいる", "住所"),
        ("PostgreSQLを使う", "postgresql"),
        ("서울에서 일한다", "서울"),
        ("서울에서 일한다", "서울은 어디?"),
        ("집에서 일한다", "집은"),
        ("ฉันชอบกินข้าวผัด", "ข้าวผัด"),
    ],
)
def test_finds_the_one_text(memory, stored, query):
    memory.create({**BYSTANDERS, "Target": [stored]})
    assert memory.snippets(query) == [stored]


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("Likes tea", "zzqxv"),
        ("Enjoys life", "wife"),
        ("Drives a car", "cat"),
        ("Written in C", "C++"),
        ("Written in C++", "C#"),
        ("Version 31.1", "3.11"),
        ("Has a cat", "dog"),
        ("Has a cat", "what does the dog eat at night?"),
        ("Has a dog", "animation"),
        ("His wife is Maria", "relational schema"),
        ("Logs in with OAuth", "authentic"),
        ("Her father is Bo", "mother"),
        ("Gym on Tuesday", "monday"),
        ("Edits NavControlsPanel", "LSP"),
        ("Edits NavControlsPanel", "lsp"),
        ("Uses cold storage daily", "rag"),
        ("Plans a party", "art"),
        ("Leads the search rewrite", "write a haiku about the sea"),
        ("Had a hip operation", "baroque opera"),
        ("Is a trained engineer", "engraver"),
        ("飛行機に乗る", "机はどこ"),
        ("Has 3 children", "S3"),
        ("Written in Go 1.22", "5.2.1"),
        ("The sky is blue", "what is REDIS?"),
        ("Vit dans la ville de Lyon", "Quel est le prix de la maison ?"),
        ("Ist der Chef", "Wie ist das Wetter?"),
        ("Живёт в Москве", "Какая погода в Париже?"),
        ("يعيش في القاهرة", "ما هو الطقس في باريس"),
        ("उसे चाय पसंद है", "मौसम कैसा है"),
        ("ทำงานเป็นวิศวกร", "วันนี้อากาศเป็นอย่างไร"),
        ("カキを買う", "カギ"),
        ("वह कल आया", "काल"),
        ("大学で学ぶ", "量子力学"),
        ("Likes tea", "部署"),
        ("Likes tea", "サーバー"),
        ("Likes tea", "それは何ですか"),
    ],
)
def test_finds_nothing(memory, stored, query):
    memory.create({**BYSTANDERS, "Target": [stored]})
    assert memory.search(query) == {"entities": [], "total": 0, "limit": 10, "hasMore": False}


@pytest.mark.parametrize(
    "query",
    ["don't", '"', "a AND", "*", "NEAR(a b)", "a:b", "^x", "-", "tea*", "(", "\0", "[", "'"],
)
def test_a_query_is_never_syntax(memory, query):
    memory.create({"Ash": ["Likes tea"]})
    assert memory.names(query) == (["Ash"] if query in ("tea*", "*") else [])


@settings(max_examples=100)
@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=12).filter(str.strip))
def test_any_text_finds_the_entity_that_it_names(text):
    memory = Memory()
    [created] = memory.create({text: [text]})["entities"]
    assert memory.names(text) == [created["name"]]
    memory.db.close()


def test_the_longest_query_is_answered(memory):
    memory.create({"Ash": ["Likes tea"]})
    for noise in (" ".join(f"w{n}x" for n in range(330)), "".join(map(chr, range(0x4E00, 0x55C0)))):
        assert memory.names(f"{noise} tea") == ["Ash"]


def test_a_correction_is_reported(memory):
    memory.create({"Infra": ["Managed with Terraform and Kubernetes"]})
    assert memory.search("terrafrom")["corrections"] == {"terrafrom": "terraform"}
    assert memory.search("kuberentis")["corrections"] == {"kuberentis": "kubernetes"}
    assert "corrections" not in memory.search("terraform terra")


def test_a_deleted_word_is_no_correction(memory):
    memory.create({"Ash": ["Password is swordfish"]})
    memory.call("delete_entities", entityNames=["Ash"])
    assert "corrections" not in memory.search("swordfsih")


def test_every_completion_of_a_short_prefix_is_found(memory):
    memory.create({f"E{n}": [f"zeb{chr(97 + n % 26)}{chr(97 + n // 26)}"] for n in range(100)})
    assert memory.search("zeb")["total"] == 100


def test_types_tags_and_aliases_are_searched(memory):
    memory.create({"Ash": ["Plays chess"]}, type="colleague", tags=["urgent"])
    memory.call("update_entities", name="Ash", newName="Ashley Ng", aliases=["Ash", "The Wizard"])
    for query in ("colleagues", "urgent", "wizard", "ash", "ashley"):
        assert memory.names(query) == ["Ashley Ng"]


def test_synonyms_can_be_edited(memory):
    memory.create(
        {"A": ["Runs on the Big Iron"], "B": ["Runs the mainframe"], "C": ["汎用機を使う"]}
    )
    assert list_synonyms(memory.db) == built_in_pairs()
    assert add_synonym(memory.db, "Mainframe", "big  iron")
    assert not add_synonym(memory.db, "big iron", "mainframe")
    assert memory.names("mainframes") == ["B", "A"]
    assert memory.names("big iron") == ["A", "B"]
    assert add_synonym(memory.db, "汎用機", "mainframe")
    assert memory.names("汎用機はどこ") == ["C", "B"]
    assert remove_synonym(memory.db, "big iron", "MAINFRAME")
    assert not remove_synonym(memory.db, "big iron", "mainframe")
    assert memory.names("mainframe") == ["B", "C"]


@pytest.mark.parametrize("pair", [("js", "JS"), ("", "x"), ("?", "x"), ("x" * 2000, "y")])
def test_a_bad_synonym_is_refused(memory, pair):
    with pytest.raises(InvalidRequest):
        add_synonym(memory.db, *pair)


@pytest.mark.parametrize(
    "family",
    [
        "deploy deploys deployed deploying deployment",
        "use uses used using",
        "study studies studied studying",
        "run runs running ran",
        "manage manager management",
        "organise organize organization",
        "optimise optimized optimisation",
        "precise precision",
        "кошка кошку кошкой",
        "box boxes",
        "status statuses",
        "try tries tried",
        "add adds added adding",
    ],
)
def test_forms_share_a_stem(family):
    assert len(set(map(stem, family.split()))) == 1


@pytest.mark.parametrize(
    "pair",
    [
        "care car",
        "plane plan",
        "news new",
        "note not",
        "bus bu",
        "wedding wed",
        "animation animal",
        "ios io",
    ],
)
def test_different_words_keep_apart(pair):
    assert len(set(map(stem, pair.split()))) == 2


def test_name_keys():
    assert (
        len({name_key(n) for n in ("Alice Chen", "alice_chen", "ALICE-CHEN.", "Ａlice chen")}) == 1
    )
    assert name_key("Room #12") == name_key("room 12")
    different = [
        "C",
        "C++",
        "C#",
        "1.10",
        "11.0",
        "!",
        "?",
        "カキ",
        "カギ",
        "🙂",
        "🙃",
        "",
        "कल",
        "काल",
    ]
    assert len(set(filter(None, map(name_key, different)))) == len(different)


@pytest.mark.parametrize("count", [100, 2_100])
def test_a_prefix_reaches_all_its_words(memory, count):
    words = ["qx" + "".join("bcdfghjklm"[int(d)] for d in f"{n:04}") for n in range(count)]
    memory.create({"First": words[:1], "Most": [" ".join(words[1:-1])], "Last": words[-1:]})
    assert sorted(memory.names("qx")) == ["First", "Last", "Most"]


def test_a_word_on_the_topic_of_a_question_orders_its_matches(memory):
    memory.create({"Ash": ["Avoids stairs", "Avoids seafood", "Avoids crowds"]})
    assert memory.snippets("what food does Ash avoid?")[0] == "Avoids seafood"


@pytest.mark.parametrize("query", ["how do I back up", "is it backed up?"])
def test_a_verb_and_its_particle_find_the_noun_that_they_make(memory, query):
    memory.create({"A": ["Holds back"], "B": ["Run the backups"], "C": ["Setting up"]})
    assert memory.names(query)[0] == "B"


def test_a_name_has_no_related_words(memory):
    memory.create({"Shop": ["Sells a sedan"], "Car": ["Is a band"]})
    assert memory.names("tell me about Car") == ["Car"]
    assert memory.names("tell me about a car") == ["Car", "Shop"]


def test_a_word_that_is_common_in_english_tells_less_than_a_rare_one(memory):
    memory.create({"A": ["Needs a harpoon"], "B": ["Needs a group"]})
    assert memory.names("group harpoon") == memory.names("harpoon group") == ["A", "B"]


def test_every_line_of_the_table_of_related_words_is_found():
    lines = related_words.TABLE.read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    assert len(rows) > 10_000
    assert all(related_words._line(word) == fields for word, *fields in rows)
    assert not any(map(related_words._line, ["a", "aaaa", "zzzz", "doctorx", "é"]))


def test_the_table_of_related_words_holds_the_stems_that_are_made_now():
    assert {stem("automobile"), stem("vehicles")} <= set(related_words.related("cars").stand_ins)


def test_a_form_leads_a_synonym_and_that_a_longer_word(memory):
    add_synonym(memory.db, "zorb", "quux")
    memory.create({"Form": ["Has zorbs"], "Synonym": ["Has quux"], "Longer": ["Has zorblax"]})
    assert memory.names("zorb", limit=10) == ["Form", "Synonym", "Longer"]
