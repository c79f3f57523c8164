"""The words that tell how two facts stand to each other.

Japanese and Chinese words are listed with the rest. Being listed also makes each a unit, where
other text in those scripts is compared a character at a time.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = _words("""
    not no never false cannot cant dont doesnt didnt isnt arent wasnt werent wont wouldnt shouldnt
    couldnt mustnt hasnt havent hadnt without non stopped off
    nicht kein keine keinen niemals nunca jamais não nao не нет никогда ليس لا नहीं
    ない なかった ません 不 不再 没有 沒有 没 沒 未 非対応
""")

# Words that change neither what a fact is about nor which way it goes.
FILLERS = _words("""
    always yes true longer anymore now still really currently current ever usually actually all more
    user named called approximately about already 的 了 是 很 也 已 已经 已經 現在 现在 目前
""")

# Stop words that are no topic, yet make another claim: "Will visit Oslo" is not "Visited Oslo".
NUANCES = _words("was were will would might could should must his her")
# Two things can trade places around one of these, and mean the same.
SYMMETRIC = _words("and or , is are : = と や 和 与 是")

# The words that affirm a thing, then those that deny it.
_OPPOSITES = """
    like likes liked love loves loved enjoy enjoys enjoyed prefer prefers preferred
        / dislike dislikes disliked hate hates hated avoid avoids avoided,
    enabled enable enables / disabled disable disables,
    active / inactive,
    supported support supports / unsupported,
    used use uses using / unused,
    allowed allow allows permitted / disallowed disallow disallows forbidden forbids prohibited,
    available / unavailable,
    valid / invalid,
    required mandatory / optional,
    public / private,
    online / offline,
    accepted accepts approved / rejected rejects,
    included include includes / excluded exclude excludes,
    passed pass passes passing succeeded succeeds / failed fail fails failing,
    able / unable,
    compatible / incompatible,
    complete / incomplete,
    correct / incorrect,
    stable / unstable,
    installed / uninstalled,
    resolved / unresolved,
    married / unmarried,
    agrees agree agreed / disagrees disagree disagreed,
    trusts trusted / distrusts untrusted,
    좋아한다 좋아함 좋아해요 / 싫어한다 싫어함 싫어해요,
    好き 大好き 好む 喜欢 喜歡 得意 / 嫌い 大嫌い 嫌う 苦手 讨厌 討厭,
    有効 启用 啟用 / 無効 禁用,
    許可 允许 允許 / 禁止,
    成功 / 失敗 失败,
    使用 /,
    行う 開く 開催 /
"""
_SIDES = [[side.split() for side in pair.split("/")] for pair in _OPPOSITES.split(",")]
DENIALS = NEGATIONS.union(*(denying for _, denying in _SIDES))
# Each of these words, to the one that stands for it, its synonyms and its opposites.
HEADWORDS = {word: yes[0] for yes, no in _SIDES for word in yes + no}

# What stands between a subject and its value: "Age: 28", "Rent is 950", "Rent rose to 1,050".
LABEL_MARKS = _words(": =")
COPULAS = _words("is are was were ist est es は 是 为 為")
ALTERATIONS = _words("""
    changed moved postponed rescheduled pushed delayed extended raised rose increased bumped grew
    lowered cut reduced decreased dropped updated upgraded downgraded switched promoted demoted
    risen grown fell fallen shrank doubled halved shortened shifted slipped revised adjusted renamed
    scaled
    改为 改為 改成 变为 变成 推迟 提前 延期 延长 升级 降级 调整 增加 减少 提高 降低 涨到 降到
    変わ 上が 下が 増え 前倒し
""")
# Patterns of phrases, and the plain words that they are read as.
PARAPHRASES = (
    (r"\b(?:went|gone) (?:up|down) (?=(?:to|from) \W?\d)", "changed "),
    (r"\b(?:[Pp]ushed|[Bb]rought) (?:back|forward|out) (?=to |from )", "changed "),
    (r"\b(?:is )?set to ", "is "),
    (r"^(?:The n|N)ew (?=[a-z])", ""),
)

# Things of which one has one at a time, so that a second value replaces the first.
ATTRIBUTES = _words("""
    status state priority severity stage phase progress version age name title role job position
    occupation employer company manager boss lead owner assignee maintainer ceo address location
    city home timezone email phone deadline due date budget salary rent price cost weight size limit
    timeout port default favourite favorite preferred primary main current editor ide os shell theme
    branch database framework host region url license licence partner wife husband spouse capital
    ステータス 状態 状況 優先度 年齢 住所 担当 上司 締め切り 期限 バージョン 勤務先 職業 エディタ
    状态 狀態 优先级 年龄 地址 负责人 負責人 经理 版本 截止 职位 职业
""")
# Labels that head the items of a list.
LIST_LABELS = _words("""
    note todo task decision feature lesson learning file goal tip idea rule example issue bug fix
    step item fact preference like dislike hobby interest skill tool dependency requirement risk
    question warning gotcha pattern endpoint route test command method function class component
    module tag topic update change action event meeting link reference source see use uses supports
    contains includes has provides added fixed created implemented completed done new important
    project friend child pet language allergy constraint convention benefit field table option
    メモ 注意 趣味 課題 备注 爱好
""")
# A number after one of these says which one is meant: "Room 101" has not become "Room 204".
NUMBERED = _words("""
    step phase stage sprint issue ticket bug pr task item room chapter section part page line run
    build week day session round episode lesson note fact rule test case no number order invoice
""")
# But one is "on" or "in" only one of these at a time.
STAGES = _words("step phase stage sprint chapter week round episode lesson page")
# Predicates that hold of many things at once, even after "is".
MANY_VALUED = _words("""
    interested allergic friends friend responsible familiar good fluent skilled experienced fond fan
    afraid used supported compatible available related similar connected linked member involved
    part supportive proud inspired
    learning working reading watching planning considering needed imported tested mentioned
    支持 対応 包括 包含
""")

# Ways to say one thing that has one value at a time. The first phrase names the kind.
_SINGLE_VALUED = """
    lives in, live in, living in, based in, resides in, moved to, relocated to, wohnt in, lebt in,
        vive en, habite à, mora em, 住んで, 在住, 引っ越, 住在, 搬到;
    works at, work at, working at, works for, employed at, employed by, job at, started at,
        arbeitet bei, trabaja en, travaille chez, 勤務し, 勤めて, 転職, 就职于,
        働いて, 上班, 工作, 任职;
    works as, work as, working as, promoted to, job title is, title is, role is;
    reports to, managed by, manager is;
    married to; engaged to; dating; studies at, studying at; drives a, drives an;
    hosted in, hosted on, hosted at; deployed to, deployed on, deploys to; assigned to; owned by;
    runs on, running on; stored in, kept in; built with, built on;
    written in; licensed under; located in, located at; due on, due by; scheduled for; indents with
"""
SINGLE_VALUED = {
    tuple(phrase.split()): kind.split(",")[0].strip()
    for kind in _SINGLE_VALUED.split(";")
    for phrase in kind.split(",")
}
# With no subject, "Runs on Linux" is as likely to be one of a list.
NEEDING_A_SUBJECT = frozenset(("runs on", "stored in", "built with"))

# Each is a set of states that rule each other out.
_ALTERNATIVES = """
    single dating engaged married separated divorced widowed, vegan vegetarian pescatarian,
    intern junior mid-level senior, beginner intermediate advanced, full-time part-time,
    remote remotely hybrid on-site onsite, short concise brief long detailed verbose, dark light,
    formal informal casual, tabs spaces, metric imperial
"""
ALTERNATIVES = {
    word: number for number, group in enumerate(_ALTERNATIVES.split(",")) for word in group.split()
}

UNFINISHED = _words("""
    todo open pending progress ongoing underway wip blocked planned draft investigating waiting
    broken needs need must reading watching investigation review outstanding unfinished
    plans planning awaiting hold 対応中 進行中 未着手 进行中 進行中 待办
""")
FINISHED = _words("""
    done complete completed finished delivered deployed submitted approved sent paid booked
    implemented solved resolved fixed closed merged shipped released cancelled
    canceled abandoned 完了 解決 完成 解决
""")

PLACES = _words("in on under at inside behind")
IN_FORCE = _words("production live current latest deployed installed")

# What follows one of these is over: "no longer drinks coffee", "instead of Heroku".
_ENDINGS = """
    no longer, instead of, rather than, gave up, given up, broke up, used to, replaced, replaces,
    replacing, dropping, moved off, got rid, unsubscribed, ended, disbanded, discontinued,
    stopped, quit, dropped, ditched, cancelled, canceled, sold, left, removed, abandoned, retired,
    to replace, in place, over from, scrapped, shelved, postponed, stolen, called off, are off,
    is off, expired, deprecated, uninstalled, previously, formerly, divorced, 不再, 放弃, 停止, 戒
"""
ENDINGS = frozenset(tuple(phrase.split()) for phrase in _ENDINGS.split(","))
# With one of these, what follows "from" is over.
SWITCHES = _words("""
    switched switching migrated moved changed renamed upgraded downgraded transitioned relocated
    converted ported resigned graduated
    乗り換え 移行 変更 変え 切り替え 引っ越 転職 换 換 迁移 改用 搬到
""")
FROM = _words("from 从 從")
# In Japanese, the thing that is over comes first.
FROM_AFTER = "から"
ENDINGS_AFTER = _words("やめ 辞め 解約 廃止 退職 中止 キャンセル 取消")
CLAUSE_ENDS = _words("""
    , ; ( to with by and but for in at on after because since as when last this now so
    到 换 換 迁移 改用 搬到
""")

# What follows one of these only comments on the value before it.
ASIDES = _words("( ; after because since following")

# Words that add little to their object: to stop taking a drug is to be done with the drug.
LIGHT_WORDS = _words("""
    use take do go have get see attend make write work run keep pay fix add finish buy
    plan subscription membership result outcome reply response decision application 練習
""")
# These are in the past tense, but say what holds from then on.
DECISIONS = _words("decided chose adopted picked agreed")
# And so do these, after a subject: "Launch planned for June".
STANDING = _words("planned scheduled fixed capped limited priced estimated retained expected")
IRREGULAR_PAST = _words("""
    ran met went saw read wrote bought sold made took gave got had did spoke sent paid won lost ate
    drank flew drove swam found built began came left spent told said
""")
CALENDAR = _words("""
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
    mondays tuesdays wednesdays thursdays fridays saturdays sundays morning afternoon evening
    mornings afternoons evenings hourly nightly daily weekly fortnightly monthly quarterly yearly
    annually every weekdays weekends q1 q2 q3 q4
""")
NUMBER_WORDS = _words("""
    one two three four five six seven eight nine ten eleven twelve twice
    first second third fourth fifth sixth seventh eighth ninth tenth 二 两 三 四 五 六 七 八 九 十
""")

UNSPACED = frozenset(
    word
    for words in (
        *(DENIALS, FILLERS, HEADWORDS, ALTERATIONS, ATTRIBUTES, LIST_LABELS, UNFINISHED, FINISHED),
        *(SWITCHES, ENDINGS_AFTER, MANY_VALUED, [FROM_AFTER], *SINGLE_VALUED, *ENDINGS),
    )
    for word in words
    if len(word) > 1 and "\u3041" <= word[0] <= "\u9fff"
)
