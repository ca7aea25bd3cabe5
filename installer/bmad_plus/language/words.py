"""The words by which notes are read, searched and compared, and by which a text lays down a standing rule.

`lists` describes the form of a list. The words of headings and of dates are in those two modules.
"""

import re
from enum import IntEnum
from typing import ClassVar

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold
from bmad_plus.language.lists import any_of, as_written, phrases


class WORDS:
    """The lists for reading notes. They stay text, as each reader makes a set or a pattern of them."""

    # Fields and tables
    # These date an entry only if nothing else does.
    weak_date_labels = """when, added, learned, learnt, discovered, found, noted, observed, occurred,
        identified, captured, written, made, first seen, accepted, acceptance, approved, approval, adopted,
        proposed, implemented, resolved, solved, fixed, published, start, creation, session, updated,
        last updated, modified, last modified, writing, authored, adoption, decision, record;
        fr: quand, ajouté, ajout, appris, découvert, noté, accepté, adopté, création, mis à jour, mise à jour,
        dernière mise à jour, rédaction, rédigé;
        de: stand, wann, aktualisiert, zuletzt aktualisiert, erfasst, erstellungsdatum;
        es: creado, creación, registrado, actualizado, última actualización, redacción, aprobación;
        pt: criado, criado em, criação, atualizado, atualizado em, última atualização;
        it: creato, creato il, aggiornato, ultimo aggiornamento;
        ru: создано, создания, обновлено, последнее обновление; zh: 时间, 创建时间, 记录时间, 更新时间;
        ja: 作成日, 記録日, 更新日; ko: 작성일"""
    # These describe a file or a meeting.
    file_labels = """owner, owners, author, authors, maintainer, maintainers, maintained by, last updated,
        last update, last modified, last reviewed, updated, attendees, participants, present;
        fr: auteur, auteurs, responsable, dernière mise à jour, mis à jour, présents;
        de: autor, verantwortlich, stand, teilnehmer, zuletzt aktualisiert;
        es: última actualización, asistentes; pt: última atualização, responsável;
        it: autore, ultimo aggiornamento, partecipanti;
        ru: автор, участники, обновлено, последнее обновление"""
    title_columns = """title, name, summary, description, what, insight, finding; fr: titre, nom, résumé;
        de: titel; es: título, nombre, resumen, descripción; pt: nome, resumo, descrição;
        it: titolo, descrizione; ru: название, заголовок, описание; zh: 标题; ja: タイトル; ko: 제목"""
    # These sort a table's rows, and name none.
    side_columns = """id, no, nr, ref, number, adr, category, type, kind, tag, tags, severity, priority,
        author, owner, who, by, source, context, area, scope, component, module, domain, phase, sprint,
        session, version, agent, project, ticket, pr, commit, link, file;
        fr: n, catégorie, contexte, auteur, domaine, gravité, priorité, portée, qui;
        de: kategorie, bereich, kontext, autor, typ; es: categoría, tipo, contexto; it: contesto, autore;
        ru: категория, тип, контекст, автор, область; zh: 编号, 序号, 类别, 分类; ja: カテゴリ; ko: 분류"""

    # Statuses
    statuses: ClassVar = {
        "active": """active, accepted, adopted, approved, decided, current, in effect, in force, in use;
            fr: actif, accepté, acceptée, adopté, adoptée, en vigueur, retenu, retenue, approuvé, approuvée,
            décidé, décidée, acté, actée;
            de: beschlossen, akzeptiert, aktiv, angenommen, entschieden, genehmigt, gültig, in kraft;
            es: aceptado, aceptada, activo, activa, aprobado, aprobada, adoptado, adoptada, vigente, decidido,
            decidida;
            pt: aceito, aceita, aceite, aprovado, aprovada, adotado, adotada, ativo, ativa, em vigor;
            it: accettato, accettata, approvato, approvata, adottato, adottata, attivo, attiva, in vigore;
            ru: принято, принят, принята, утверждено, утверждён, одобрено, действует, активно, актуально;
            zh: 已接受, 已采纳, 已通过, 已批准, 已决定; ja: 採用, 承認, 承認済み, 採択, 採用済み;
            ko: 승인, 승인됨, 채택, 채택됨""",
        "superseded": """superseded, superceded, replaced, obsoleted;
            fr: remplacé, remplacée, supplanté, supplantée; de: ersetzt, abgelöst, überholt;
            es: reemplazado, reemplazada, sustituido, sustituida, superado, superada;
            pt: substituído, substituída; it: sostituito, sostituita, superato, superata;
            ru: заменено, заменён, заменена, замещено, вытеснено; zh: 已取代, 已替代, 被取代;
            ja: 置換済み, 置き換え済み; ko: 대체됨""",
        "rolled-back": """rolled back, rolledback, reverted, reversed, cancelled, canceled;
            fr: annulé, annulée; de: zurückgenommen, rückgängig, aufgehoben;
            es: revertido, revertida, anulado, anulada, cancelado, cancelada;
            it: annullato, annullata, revocato, revocata; ru: отменено, отменён, отменена""",
        "deprecated": """deprecated, obsolete, outdated, retired, abandoned, dropped, withdrawn, no longer;
            fr: déprécié, dépréciée, déconseillé, déconseillée, abandonné, abandonnée, caduc, caduque, périmé,
            périmée; de: veraltet, obsolet, zurückgezogen, nicht mehr;
            es: obsoleto, obsoleta, deprecado, deprecada, en desuso, retirado, retirada;
            pt: descontinuado, descontinuada, depreciado, depreciada;
            it: deprecato, deprecata, ritirato, ritirata;
            ru: устарело, устарел, устарела, устаревшее, устаревший; zh: 已废弃; ja: 廃止, 非推奨;
            ko: 폐기, 폐기됨""",
        "rejected": """rejected, declined, discarded, not adopted;
            fr: rejeté, rejetée, refusé, refusée, écarté, écartée; de: abgelehnt, verworfen;
            es: rechazado, rechazada, descartado, descartada; pt: rejeitado, rejeitada, recusado, recusada;
            it: rifiutato, rifiutata, respinto, respinta, scartato, scartata;
            ru: отклонено, отклонён, отклонена, отвергнуто, отклонённые, отвергнутые; zh: 已拒绝, 已否决;
            ja: 却下, 不採用; ko: 거부됨, 기각""",
        "proposed": """proposed, draft, not yet, not accepted, under review, in review, under discussion;
            fr: proposé, proposée, brouillon, pas encore, en discussion;
            de: vorgeschlagen, entwurf, vorschlag, in diskussion, in prüfung;
            es: propuesto, propuesta, borrador, en revisión;
            pt: proposto, proposta, rascunho, em discussão, em análise;
            it: bozza, in discussione, in revisione;
            ru: предложено, предложен, предложена, черновик, на рассмотрении; zh: 提议, 提议中, 草案, 草稿;
            ja: 提案, 提案中; ko: 제안, 제안됨""",
        "candidate": "candidate; fr: candidat",
        "validated": "validated; fr: validé, validée",
        "archived": "archived, archive; fr: archivé, archivée",
    }
    # "superseded BY", "deprecated SINCE"
    after_a_status = """by, since; fr: par, depuis; de: durch, von, seit; es: por, desde; pt: pelo, pela;
        it: da, dal, dalla, dall; ru: на, с, решением"""
    before_a_date = "on; fr: le; de: am; es: el; pt: em; it: il"  # "accepted ON"
    # "accepted, NOW superseded"
    later = """now, later, then, but, since, currently; fr: puis, désormais, maintenant, mais;
        de: jetzt, später, inzwischen; es: ahora, luego; pt: agora, depois; it: ora, poi;
        ru: теперь, затем, позже"""
    # "rejected IDEAS"
    ideas = """ideas, alternatives, options, approaches, proposals, solutions, considered, and, or;
        fr: idées, pistes, approches, propositions; de: ideen, alternativen, optionen, ansätze, vorschläge;
        es: alternativas, opciones, propuestas, enfoques; pt: ideias, opções; it: idee, alternative, opzioni;
        ru: идеи, варианты, альтернативы"""

    # Replacement
    supersedes = "supersedes, supercedes"  # a claim wherever it stands
    # A claim only where it opens a sentence, or follows `this`.
    replaces = """replaces; fr: remplace, annule et remplace; de: ersetzt; es: reemplaza, sustituye;
        pt: substitui; it: sostituisce; ru: заменяет"""
    this = "this; fr: cette, ceci, elle; de: diese, dies; es: esta; it: questa; ru: это"
    # After the verb, these deny it or make it passive.
    not_a_claim = """none, nothing; fr: pas, par, aucun, aucune, rien; de: durch, nicht, keine, von, am;
        es: ninguno, ninguna; pt: nenhum, nenhuma; it: nessuno, nessuna; ru: нет"""
    partly = """partially, partly, in part, mostly, largely; fr: partiellement, en partie;
        de: teilweise, zum teil, in teilen; es: parcialmente, en parte; pt: em parte;
        it: parzialmente, in parte; ru: частично"""
    # "supersedes ADR-7 for retries ONLY"
    only = """only, regarding, with respect to, as regards; fr: seulement, uniquement; de: nur;
        es: solo, solamente; pt: apenas, somente; it: soltanto; ru: только"""
    # "supersedes SECTION 3 of"
    pieces = """part, parts, section, sections, point, item, step, clause, paragraph, portion, portions,
        aspect, aspects, half, subsection; fr: partie, une partie, paragraphe, parties, volet, passage;
        de: teil, teile, abschnitt, punkt; es: parte, sección, punto, partes; pt: seção; it: sezione;
        ru: часть, раздел, пункт"""
    # These stand around the name of an entry, and are no part of it.
    name_fillers = """the, our, earlier, previous, old, entry, decision, lesson, of, from, on;
        fr: la, le, l, les, ancienne, du; de: entscheidung; es: al"""
    # These end that name, and begin a remark.
    remark_openers = "because, since, as, which, after, above, below; fr: car, parce, qui"
    conjunctions = "and; fr: et; de: und"
    name_enders = "from, of; fr: du"

    # The names of files and headings
    # These give a type only as a folder's whole name.
    folders: ClassVar = {"lesson": "solutions", "decision": "rfc, rfcs"}
    # The files of a memory bank whose names do not say "context".
    context_files = "progress, projectbrief, project brief"
    prepositions = "from, on, about, for, of, in, by, to, with, and; fr: de, du, des, sur, pour, et, en"
    # "Archive FORMAT" is about archives, where "Archive Sam" is one.
    archive_subjects = """access, api, architecture, backend, bucket, bug, button, cleanup, command,
        compression, config, configuration, content, convention, cost, creation, data, database, design,
        directory, download, encryption, endpoint, engine, export, extraction, feature, file, flag, flow,
        folder, format, handler, handling, import, index, integration, issue, job, layout, limit, location,
        logic, management, manager, migration, mode, model, module, naming, page, path, pipeline, plan,
        policy, policies, procedure, process, queue, reader, restore, retention, rotation, rule, schedule,
        schema, script, search, server, service, setting, size, status, storage, store, strategy, structure,
        support, sync, system, tab, table, task, test, tool, upload, view, viewer, worker, workflow, writer"""


# Search knows only the languages that it has stemmers for. These words are written without accents.
STOP_WORDS = {
    "en": frozenset(
        """a about after again all also am an and any are aren as at be because been before being both but by
        can could couldn d did didn do does doesn doing don during each for from had hadn has hasn have haven
        having he her here hers herself him himself his how i if in into is isn it its itself just ll m me
        more most my myself no nor not of on once only or other our ours ourselves re s same she should
        shouldn so some such t than that the their theirs them themselves then there these they this those
        through to too until us ve very was wasn we were weren what when where which while who whom whose why
        will with would wouldn you your yours yourself""".split()
    ),
    "fr": frozenset(
        """a afin ai aient ainsi ait alors apres as au aura auraient aurait auront aussi autre autres aux
        avaient avais avait avant avec avez aviez avions avoir avons ayant c ca ce ceci cela celle celles
        celui ces cet cette ceux chaque chez combien comme comment d dans de depuis des doit doivent donc dont
        du elle elles en entre es est et etaient etait etant ete etes etions etre eu eurent eut eux faut
        furent fut ici il ils j je l la laquelle le lequel les lesquelles lesquels leur leurs lors lorsque lui
        m ma mais me meme mes moi mon n ne ni nos notre nous on ont ou par pas pendant peut peuvent plus pour
        pourquoi pouvait qu quand que quel quelle quelles quels qui quoi s sa se selon sera seraient serait
        seront ses si soient soit sommes son sont sous suis sur t ta te tes toi ton tous tout toute toutes
        tres tu un une vers vos votre vous y""".split()
    ),
}
# These ask for work, and do not say what it is about.
REQUEST_WORDS = phrases("""add, also, change, chore, code, create, feat, file, files, fix, get, help,
    implement, let, like, look, make, need, new, now, ok, okay, please, refactor, set, thanks, try, update,
    use, want, yes; fr: ajoute, ajouter, corrige, corriger, cree, creer, faire, fais, fichier, merci, mets,
    mettre, modifie, nouveau, nouvelle, oui, peux, stp, veux""")
# A word, then the forms that no stemmer can trace back to it.
_IRREGULAR = as_written("""become became, begin began begun, break broke broken, bring brought, build built,
    buy bought, catch caught, child children, choose chose chosen, come came, draw drew drawn,
    drive drove driven, fall fell fallen, feed fed, find found, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hide hid hidden,
    hold held, index indices, keep kept, know knew known, lead led, learn learnt, lose lost, make made,
    mean meant, meet met, override overrode overridden, overwrite overwrote overwritten, pay paid,
    person people, rebuild rebuilt, rerun reran, rewrite rewrote rewritten, run ran, say said, see saw seen,
    sell sold, send sent, show shown, sleep slept, spend spent, stick stuck, take took taken, teach taught,
    tell told, think thought, throw threw thrown, understand understood, undo undid undone, wake woke,
    win won, write wrote written, decide decision decisions, fail failure failures""")
IRREGULAR = {form: word for word, *forms in map(str.split, _IRREGULAR) for form in forms}
# Turns of phrase that ask for a type of note, and name no subject.
_FRAMES = {
    "decision": "we decide, we decided, was decided; fr: nous decide, on decide, ete decide",
    "lesson": "went wrong, we learn, we learned; fr: mal passe, mal tourne, nous appris",
    "": """we know, what happened, last time;
        fr: s'est passe, s'est-il passe, nous fait, sait-on, savons-nous, derniere fois""",
}
FRAMES = {phrase: note_type for note_type, text in _FRAMES.items() for phrase in as_written(text)}
# A prompt made of these words alone says nothing.
ACKNOWLEDGEMENTS = phrases("""yes, y, yeah, yep, no, n, nope, ok, okay, sure, please, thanks, thank, you, go,
    ahead, on, continue, proceed, do, it, done, good, great, looks, sounds, lgtm, hi, hello, retry, try,
    again; fr: oui, non, merci, d, accord, vas, allez, continuez, parfait, bonjour""")
# With these too, it may say something, but names no subject.
FOLLOW_UPS = ACKNOWLEDGEMENTS | phrases("""agreed, alright, anyway, back, carry, cool, correct, exactly, fine,
    finish, first, going, keep, last, lets, move, next, nice, one, option, perfect, rest, resume, right,
    second, sorry, step, stop, wait, work, works;
    fr: allons, bien, bon, bonne, continuer, continuons, étape, exactement, marche, plaît, poursuis, premier,
    première, reprends, suite, suivant, suivante, super, termine, va""")

# The words by which two entries on one subject turn out to disagree.
NEGATIONS = phrases("""not, no, never, t, cannot, without, avoid, stop, drop, abandon, ban;
    fr: jamais, pas, sans, aucun, éviter, évitez; de: nicht, kein, nie""")
NEGATING_PREFIXES = phrases("a, un, in, im, non, dis, de; fr: des")
NEGATING_CHARACTERS = "不没无禁"
LIGHT_VERB_STEMS = phrases("use, adopt, choos, pick, keep, store; fr: utilis, chois, gard, stock")
# A title with one of these gives something up: "LEAVE Heroku".
CHANGES = phrases("""drop, stop, abandon, leave, leaving, replace, switch, move, moving, migrate, remove,
    retire, instead, longer, more, anymore, favour, favor;
    fr: abandonner, arrêter, quitter, remplacer, remplace, passer, migrer, retirer, plutôt, plus""")
# Titles on any subject have these.
GENERALITIES = phrases("""always, only, now, prefer, save, write, put, make, set;
    fr: toujours, désormais, préférer, écrire, rédiger, mettre""")
_OPPOSITES = phrases("""enable disable, enabled disabled, allow forbid, allow deny, allow block,
    accept reject, add remove, keep drop, keep remove, use drop, adopt drop, include exclude,
    increase decrease, raise lower, before after, on off, true false, sync async, synchronous asynchronous,
    public private, required optional, min max, first last, safe unsafe;
    fr: activer désactiver, autoriser interdire, avant après, ajouter supprimer""")
OPPOSITES = [set(pair.split()) for pair in _OPPOSITES]
# The two sides of one of these cannot be swapped.
PIVOTS = phrases("over, instead, than, before, after, not, to, from; fr: plutôt, avant, après, lieu")

# The wording of a standing rule is only a hint: it puts notes in order and suggests saving one, and never
# hides or saves anything. These cues are regular expressions, in which `_` is one or two words.
# These open a clause that is a rule, in a note or a prompt.
_RULE_OPENINGS = """never(?! mind), always(?! [a-z]+[^s]s\\b), please never, please always, we never,
    we always, only use, use only, use _ not, use _ never, prefer _ over, prefer _ to;
    fr: jamais, toujours [a-z]+[ei]r, toujours [a-z]+re, ne jamais, ne _ jamais, n'[a-z]+ jamais,
    on ne _ jamais, on n'[a-z]+ jamais, on (?!a )_ toujours, [a-z]+ez toujours, utilise toujours,
    fais toujours, mets toujours, écris toujours, lance toujours, réponds toujours, utilise[rz]? _ pas"""
# So do these in a note, but in a prompt they are mostly about the task at hand.
_PROHIBITIONS = """do not, don't, avoid, prefer, use _ instead, use _ rather than, rule(?=[*]*:);
    fr: ne pas, ne plus, pas de, évite[rz]?, préfére[rz]?, n'utilise[rz]? pas, ne [a-z]+ez pas, toujours,
    règle(?=[*]*:)"""
# These count anywhere in a note.
_OBLIGATIONS = """must, mustn't, should never, should always, should not, shouldn't, forbidden, banned,
    not allowed, mandatory, from now on, under no circumstances;
    fr: doit, doivent, il faut, il ne faut, interdite?s?, obligatoires?, désormais, dorénavant"""
# These open a clause of a prompt.
_CORRECTION_OPENINGS = """we use, we only, we prefer, i prefer, i always want, i never want, we don't use,
    we do not use, don't use, do not use, stop [a-z]+ing, remember that, remember to, remember(?=[:]),
    keep in mind, in this project, in this repo, in this codebase, this project uses, this repo uses,
    next time, no more, we don't(?! (?:have|know|need|see|get)), we do not,
    don't(?! (?:do|worry|know|think|see|understand|care|start|change)\\b)(?!.* (?:yet|for now)),
    do not(?! (?:do|start|change)\\b)(?!.* (?:yet|for now)), dont use, please don't, please do not,
    please stop, avoid, prefer, no _ please, no _ here, no _ in this, in this team, around here, whenever you,
    every time you, each time you, when you _ always, by default, for the record, no[^a-z]? use,
    nope[^a-z]? use, no[^a-z]? we, nope[^a-z]? we, no[^a-z]? not, actually[^a-z]? we, we're on, not in;
    fr: on utilise, nous utilisons, on n'utilise, nous n'utilisons, n'utilisez? pas, n'utilisez? plus,
    je préfère, on préfère, arrêtez? de, arrêtez? d, retiens, souviens-toi, rappelle-toi, n'oublie jamais,
    dans ce projet, sur ce projet, dans ce dépôt, ici on, ici nous, chez nous, la prochaine fois,
    ne (?!marche|fonctionne|compile|passe|touche|change)[a-z]+ pas, n'[a-z]+ pas, ne [a-z]+ plus, évite[rz]?,
    pas de _ ici, pas de _ dans, on ne (?!voit|peut|sait)[a-z]+ pas, chaque fois que tu, retenez,
    pense à toujours, par défaut, non[^a-z]? on, non[^a-z]? utilise[rz]?, non[^a-z]? pas"""
# These count anywhere in a prompt.
_CORRECTIONS = """from now on, going forward, don't ever, do not ever, never ever, never again, not _ ever,
    never _ again, should never, should always, must never, must always, i told you, i've told you,
    i already told you, i keep telling, i remind you, how many times, as a rule, our convention,
    the convention is, the rule is, we use _ here, we use _ not, we don't want, you keep [a-z]+ing,
    we always want, we always use, we never, we use _ instead, we use _ for, we're using _ not,
    we are using _ not, i said, i just said, i asked you not, i asked you to, like i mentioned,
    as i mentioned, you forgot, you always, you did it again, why did you use, why are you using,
    you should have, you shouldn't, you should not, you must, must not, never be, always be, never use,
    always use, always run, use _ instead, use _ rather than, better not to, not allowed, off limits, by hand,
    source of truth, our policy, our standard, our style, our rule, by convention, house style,
    make sure to always, memorize, memorise, remember this, for future, never _ _ again, our _ live in,
    our _ go in, belong in, belongs in, i don't like, i hate, i'd rather, i would rather, important to me,
    don't leave, we don't do, we rely on, already said, how we do, in future, in the future;
    fr: désormais, dorénavant, à partir de maintenant, à l'avenir, plus jamais, faut toujours, faut jamais,
    doit toujours, doit jamais, dois toujours, dois jamais, je t'ai déjà dit, je t'ai dit,
    je te l'ai déjà dit, combien de fois, notre convention, la règle est, la règle c'est, je vous ai dit,
    je vous ai déjà dit, je te rappelle, je t'avais dit, j'ai dit, je t'ai demandé, tu as encore, t'as encore,
    tu as oublié, utilise[rz]? plutôt, on utilise _ ici, on utilise _ pas, il ne faut pas, faut pas,
    je ne veux pas, je ne veux plus, je veux pas, on ne veut pas, interdit, par convention,
    pourquoi tu utilises, pourquoi tu as utilisé, nos _ vont dans"""

_LONGEST_TEXT = 4000
_CLAUSE_START = r"(?:^|[.!:;,—–] | - )[\W\d]{0,16}"
_PASTED_BLOCK = regex(r"(?s)```.*?(?:```|\Z)")


def _cues(openings: str, anywhere: str) -> re.Pattern[str]:
    """Match phrases that open a clause, or that stand anywhere."""
    starts = {_CLAUSE_START: openings, r"\b": anywhere}
    pattern = "|".join(rf"{start}(?:{any_of(fold(cues))})\b" for start, cues in starts.items() if cues)
    return regex(pattern.replace("_", r"\S+(?: \S+)?"), re.MULTILINE)


_RULE = _cues(f"{_RULE_OPENINGS},{_PROHIBITIONS}", _OBLIGATIONS)


class Firmness(IntEnum):
    REMARK = 0
    RULE_IN_TEXT = 1
    RULE_IN_TITLE = 2


def firmness(title: str, text: str) -> Firmness:
    if _RULE.search(fold(title)):
        return Firmness.RULE_IN_TITLE
    return Firmness.RULE_IN_TEXT if _RULE.search(fold(text[:_LONGEST_TEXT])) else Firmness.REMARK


def sounds_like_a_correction(prompt: str) -> bool:
    """Whether the user seems to say how things are done here, and not only what to do now."""
    text = _PASTED_BLOCK.sub("\n", fold(prompt[:_LONGEST_TEXT]))
    openings = _possible_in(text, f"{_RULE_OPENINGS},{_CORRECTION_OPENINGS}")
    anywhere = _possible_in(text, _CORRECTIONS)
    return bool(openings or anywhere) and _cues(openings, anywhere).search(text) is not None


def _possible_in(text: str, cues: str) -> str:
    """Keep the cues whose plain words are in the text. Compiling all would take a sixth of a hook's time."""

    def is_possible(cue: str) -> bool:
        words = (word.partition("[")[0] for word in cue.partition("(")[0].replace("_", " ").split())
        return all((word[:-2] if word.endswith("?") else word) in text for word in words)

    return ",".join(filter(is_possible, as_written(fold(cues))))
