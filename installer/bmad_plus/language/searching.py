"""Word lists for English and French, without accents."""

STOP_WORDS = {
    "en": frozenset(
        """a about after again all also am an and any are aren as at be because been before
        being both but by can could couldn d did didn do does doesn doing don during each
        for from had hadn has hasn have haven having he her here hers herself him himself
        his how i if in into is isn it its itself just ll m me more most my myself no nor
        not of on once only or other our ours ourselves re s same she should shouldn so some
        such t than that the their theirs them themselves then there these they this those
        through to too until us ve very was wasn we were weren what when where which while
        who whom whose why will with would wouldn you your yours yourself""".split()
    ),
    "fr": frozenset(
        """a ai ainsi alors as au aussi aux avaient avait avec avez avoir avons c ca ce ceci
        cela celle celles celui ces cet cette ceux chez combien comme comment d dans de des
        donc dont du elle elles en entre es est et etaient etait etant ete etes etions etre
        eu eux faut fut il ils j je l la laquelle le lequel les lesquelles lesquels leur
        leurs lors lorsque lui m ma mais me meme mes moi mon n ne ni nos notre nous on ont
        ou par pas peut plus pour pourquoi qu quand que quel quelle quelles quels qui quoi s
        sa se sera ses si soit sommes son sont suis sur t ta te tes toi ton tous tout toute
        toutes tres tu un une vos votre vous y
        aient ait aura auraient aurait auront avais aviez avions ayant eurent eut furent peuvent pouvait
        seraient serait seront soient doit doivent ici afin apres avant autre autres chaque depuis
        pendant selon sous vers""".split()
    ),
}
# Turns of phrase that say which type of note is wanted, and nothing about its subject.
FRAMES = {
    **dict.fromkeys(
        ("we decide", "we decided", "was decided", "nous decide", "on decide", "ete decide"), "decision"
    ),
    **dict.fromkeys(
        ("went wrong", "we learn", "we learned", "mal passe", "mal tourne", "nous appris"), "lesson"
    ),
    **dict.fromkeys(
        (
            "we know",
            "what happened",
            "s'est passe",
            "s'est-il passe",
            "nous fait",
            "last time",
            "sait-on",
            "savons-nous",
            "derniere fois",
        ),
        "",
    ),
}
# Forms that no stemmer can trace back to their word.
IRREGULAR = {
    form: forms[0]
    for forms in map(
        str.split,
        """become became, begin began begun, break broke broken, bring brought, build built,
        buy bought, catch caught, child children, choose chose chosen, come came,
        draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen, feed fed,
        feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
        freeze froze frozen, get got gotten, give gave given, go went gone goes,
        grow grew grown, hang hung, hear heard, hide hid hidden, hold held, index indices,
        keep kept, know knew known, lead led, learn learnt, lose lost, make made, man men,
        mean meant, meet met, overwrite overwrote overwritten, pay paid, person people,
        rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said,
        see saw seen, sell sold, send sent, show shown, sing sang sung, sit sat,
        sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen,
        stick stuck, swim swam, take took taken, teach taught, tell told, think thought,
        throw threw thrown, understand understood, wake woke, wear wore worn, win won,
        woman women, write wrote written, decide decision decisions, fail failure failures""".split(","),
    )
    for form in forms[1:]
}
