"""Everyday words that a question uses, and the words that its answer tends to use instead.

This model-written list holds what the generated table of `related_words` lacks: Japanese, the
names of products, and links of everyday life that are in no dictionary. Unlike synonyms they work
one way: a search for a pet finds a dog, but one for a dog finds no cat.
"""

from functools import cache

# "a b > c d": a and b find each other, c and d. With no ">", all find one another.
_ENGLISH = """
    live reside address home location located > based moved apartment house city neighborhood
    born birthday birthdate birth > age
    old > age aged born
    age > old born birthday
    hometown > born grew originally
    job occupation profession career employer employed > work company role position hired
    work > role company
    boss manager supervisor > reports manages lead
    colleague coworker teammate > team
    salary income earn wage > pay
    spouse > partner married
    married marry > wife husband spouse wedding
    partner > wife husband girlfriend boyfriend spouse fiance fiancee
    relationship > married single dating divorced partner girlfriend boyfriend
    child kid > son daughter baby
    parent > mom mum
    wife > spouse married
    husband > spouse married
    son > child
    daughter > child
    sibling > brother sister
    family relative > wife husband son daughter mother father brother sister parent child kid
    mother mom mum > parent
    father dad > parent
    grandmother grandma granny
    grandfather grandpa
    friend buddy
    pet animal > dog cat puppy kitten rabbit bird fish hamster turtle parrot
    dog puppy pup > retriever labrador terrier poodle beagle
    cat kitten
    like love enjoy favorite prefer > fan
    dislike hate > avoid
    hobby pastime leisure > enjoy weekend fun passion
    sport exercise workout fitness > gym running yoga swimming cycling tennis soccer football
    food eat meal cuisine dish > cook restaurant vegetarian vegan lunch dinner breakfast recipe
    diet dietary > vegetarian vegan allergic allergy gluten lactose intolerant eat
    allergy allergic intolerance
    drink beverage > coffee tea wine espresso latte
    coffee > espresso latte cappuccino
    dentist dental teeth
    health medical illness sick disease > doctor diagnosed medication allergic allergy condition
    medication medicine drug pill > prescription prescribed mg dose
    doctor physician > dr gp clinic
    hurt injury injured > pain accident
    school education study > university college degree graduated
    university college > degree graduated studied
    language speak > fluent native
    music > band album guitar piano jazz
    book novel > read author
    travel trip vacation holiday > visit flight tour
    car vehicle > drive
    photo picture photograph image
    buy purchase > ordered
    cost price expensive > pay fee budget
    money finance financial > budget savings salary bank
    phone telephone mobile
    contact reach > email phone slack
    timezone > utc gmt pst est cet jst
    meeting > standup sync call
    deadline due
    goal aim objective > plan want
    start begin > launch
    postpone delay reschedule defer
    decide choose > picked adopted
    reason cause > because
    own owner responsible > maintainer lead
    bug error issue problem failure > crash broken fail
    outage incident downtime > down
    fix resolve solve solution > workaround patch
    slow performance latency speed > fast
    deploy release ship > rollout
    host hosting cloud > aws gcp azure vercel heroku
    database > postgres postgresql mysql sqlite mongodb redis
    editor ide > vim neovim emacs vscode intellij
    os > linux macos windows ubuntu
    computer laptop > macbook thinkpad pc
    frontend ui > react vue angular svelte
    test > pytest jest vitest
    login signin auth authentication > oauth sso jwt
    credential password secret > token
    config configuration setting
    repo repository
    golang > go
    csharp c#
    cpp c++
    dotnet > net
    ssl tls
    cert certificate
    docs documentation
    prod production
    env environment
    app application
    remove delete
"""
_JAPANESE = """
    住所 住まい 住ん 住む 自宅 > 在住 引っ越 住
    出身 故郷 地元 > 生まれ 実家
    誕生日 生年月日 > 生まれ
    年齢 何歳 > 歳 生まれ
    仕事 職業 勤務 職場 会社 勤め 働 > 担当 所属 エンジニア
    上司 マネージャー > 部長 課長
    家族 > 妻 夫 息子 娘 母 父 兄 姉 弟 妹
    配偶者 結婚 奥さん 旦那 > 妻 夫
    子供 子ども > 息子 娘
    両親 > 母 父
    兄弟 姉妹 > 兄 姉 弟 妹
    ペット 動物 > 猫 犬 飼
    猫 ねこ
    犬 いぬ
    飲酒 お酒 > 酒 ビール ワイン
    好き 好み 好物 お気に入り > 好
    嫌い 苦手
    趣味 > 週末 休日 好き
    食べ物 料理 食事 > 好物 食
    飲み物 > コーヒー 紅茶 茶 酒 ビール
    運動 スポーツ > ジム ランニング ヨガ
    健康 病気 持病 > アレルギー 薬 通院
    旅行 出張 > 旅
    会議 ミーティング 打ち合わせ 定例
    締め切り 締切 期限 納期
    延期 遅れ 遅延
    予算 費用 料金 値段 価格 > 円
    連絡 > メール 電話
    担当 責任者 > リーダー
    障害 不具合 バグ エラー 問題
    原因 理由
    デプロイ リリース > deploy release
    データベース > db database postgresql postgres mysql sqlite
    エディタ > editor vim neovim emacs vscode
    認証 ログイン > auth oauth
"""


def associated(word: str) -> list[str]:
    return _table(_ENGLISH).get(word, [])


def associated_in_run(run: str) -> list[tuple[str, list[str]]]:
    """The words of the table that an unspaced run holds, each with what it finds."""
    return [(word, others) for word, others in _table(_JAPANESE).items() if word in run]


@cache
def _table(text: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for line in text.splitlines():
        equals, _, narrower = line.partition(">")
        words = [*equals.split(), *narrower.split()]
        for word in equals.split():
            table.setdefault(word, []).extend(other for other in words if other != word)
    return table
