"""Recognise what stands around the entries of a file: guides, samples, summaries and placeholders."""

import re

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key, words
from bmad_plus.language.headings import (
    ARTICLES,
    COLLECTIONS,
    DESCRIPTION_WITHIN,
    PREPOSITIONS,
    TYPES,
    names_a_type,
)
from bmad_plus.language.labels import DATE_LABELS, NOTHING
from bmad_plus.language.lists import phrases

# Single words, as in "no decisions YET".
_SO_FAR = phrases("""yet, so, far, recorded, logged; fr: pour, le, moment, l, instant, encore;
    de: noch, bisher; es: aún, todavía, hay; pt: ainda; it: ancora; ru: пока""")

SAMPLES = phrases("""format, template, entry format, entry template, example entry, sample entry,
    example format; fr: modèle, format d'une entrée, exemple d'entrée; de: vorlage, beispieleintrag;
    es: plantilla, formato, entrada de ejemplo, ejemplo de entrada; pt: modelo, exemplo de entrada;
    it: modello, voce di esempio;
    ru: шаблон, формат, формат записи, шаблон записи, пример записи, шаблон решения, шаблон урока;
    zh: 模板, 格式, 记录格式, 决策模板, 示例条目, 条目模板;
    ja: テンプレート, フォーマット, 記入例, 決定テンプレート; ko: 템플릿, 형식, 작성 예시""")
NAVIGATION = phrases("""table of contents, contents, toc, see also, related, related documents, related docs,
    related files, navigation, quick links; fr: sommaire, table des matières, voir aussi;
    de: inhalt, inhaltsverzeichnis, siehe auch;
    es: contenido, contenidos, tabla de contenidos, tabla de contenido, véase también;
    pt: sumário, conteúdo, veja também; it: sommario, vedi anche; ru: содержание, оглавление; zh: 目录;
    ja: 目次; ko: 목차""")
OPENINGS = phrases("""purpose, about, overview, introduction, how to use, how it works, usage, instructions,
    legend, categories, status legend, status definitions, status values, status key, statuses, contributing,
    when to add, when to update, when to write, what belongs here, what goes here;
    fr: objectif, objet, but, à propos, présentation, vue d'ensemble, mode d'emploi, utilisation,
    comment utiliser, légende; de: zweck, überblick, einleitung, verwendung, legende, kategorien;
    es: propósito, objetivo, introducción, cómo usar, uso, leyenda, categorías;
    pt: introdução, visão geral, legenda; it: scopo, introduzione, panoramica, come usare;
    ru: назначение, цель, введение, обзор, как пользоваться, как использовать, категории, как добавить запись,
    как вести этот файл; zh: 概述, 目的, 说明, 使用说明; ja: 概要, 使い方; ko: 개요, 목적, 사용법""")
SUMMARIES = phrases("""summary, index, quick reference, at a glance, statistics, stats, summary table,
    quick index; fr: résumé, synthèse, récapitulatif; de: zusammenfassung, übersicht; es: resumen, índice;
    pt: resumo; it: riepilogo, sintesi; ru: сводка, индекс; zh: 索引, 总结""")
CLOSINGS = phrases("""references, links, resources, further reading, changelog, change log, revision history,
    document history, version history, glossary, open questions, next steps, todo;
    fr: liens, ressources, glossaire, questions ouvertes, prochaines étapes, à faire;
    de: referenzen, verweise, quellen, offene fragen, offene punkte, nächste schritte, änderungshistorie,
    beispiel; es: referencias, enlaces, preguntas abiertas, próximos pasos, historial de cambios, ejemplo;
    pt: questões em aberto, próximos passos, histórico de alterações, exemplo;
    it: riferimenti, domande aperte, prossimi passi, esempio;
    ru: ссылки, открытые вопросы, следующие шаги, история изменений, пример;
    zh: 参考, 参考资料, 开放问题, 下一步, 变更记录, 示例; ja: 参考資料, 次のステップ, 変更履歴;
    ko: 참고, 참고 자료, 다음 단계, 변경 이력, 예시""")
# "TEMPLATE for a new entry"
_GUIDE_WORDS = phrases("""purpose, about, how, when, what, template, format, shape, structure, adding,
    writing, updating, maintaining, using, recording, categories, legend, process, lifecycle, statuses,
    instructions, example, sample; fr: comment, quand, modèle, gabarit, propos, exemple;
    de: vorlage, aufbau, wie, beispiel; es: cómo, cuándo, plantilla, formato, ejemplo; pt: modelo, exemplo;
    it: come, modello, esempio""")
# "template FOR A NEW entry"
_BESIDE_GUIDE_WORDS = phrases("""to, use, add, write, read, update, record, maintain, create, file, document,
    new, each, every, future, for, of, is, are, works, we, status, an, a, the;
    fr: utiliser, ajouter, écrire, fichier, nouvelle, nouveau, chaque, pour, de, d, une, un, des;
    de: für, neue, neuen, eines, einer, datei, man, benutzt, verwendet;
    es: usar, añadir, agregar, archivo, documento, nueva, nuevas, cada, para;
    pt: adicionar, arquivo, nova, novas; it: usare, aggiungere, nuova, per""")
# "template for a new ENTRY"
_SELF_WORDS = phrases("""this, these, entry, entries; fr: ce, ces, cette, entrée, entrées;
    de: diese, dieses, eintrag, eintrags, einträge; es: este, esta, estas, entrada, entradas;
    it: questo, voce""")
_SELF_DESCRIPTIONS = phrases("""this file, this document, this log, this page, each entry, new entries,
    newest first, most recent first, newest at, append only, log of updates, initial creation, file created,
    file initialized, memory bank initialized; fr: ce fichier, ce document, ce journal, chaque entrée;
    de: diese datei, dieses dokument; es: este archivo, este documento; pt: este arquivo;
    it: questo file, questo documento; ru: этот файл, этот документ, в этом файле; zh: 本文档, 本文件, 此文件;
    ja: このファイル, このドキュメント; ko: 이 파일, 이 문서""")
# "YYYY-MM-DD — short TITLE"
_SLOT_WORDS = phrases("""title, name, summary, description, topic; fr: titre, nom, sujet;
    de: titel, kurztitel; es: título; it: titolo; ru: название, заголовок; zh: 标题; ja: タイトル;
    ko: 제목""")
_BESIDE_A_SLOT = _SLOT_WORDS | DATE_LABELS | ARTICLES | PREPOSITIONS
_BESIDE_NOTHING = _SO_FAR | _SELF_WORDS | COLLECTIONS.keys() | TYPES.keys()
# A line that the widespread memory-bank templates leave in every file.
TEMPLATE_STAMP = "log of updates made"
_UNFILLED_CODE = regex(r"[A-Z]{1,6}-(?=[XNY]{2})")
_PLACEHOLDER_WORD = regex(
    r"[yajг]{4}(?:mmdd)?|mm|dd|jj|tt|gg|мм|дд|hh|ss|x+|n+|id|number|short|brief|here|court|corto|breve"
)


def describes_the_file(text: str) -> bool:
    """Whether the text opens like "This file records what we decide"."""
    opening = f" {key(text[:DESCRIPTION_WITHIN])} "
    return any(
        f" {phrase} " in opening or (phrase >= "\u3040" and phrase in opening)
        for phrase in _SELF_DESCRIPTIONS
    )


def says_none_yet(text: str) -> bool:
    """Whether a text only keeps a place, as "TBD" and "No decisions yet" do."""
    said = (word for word in words(text[:DESCRIPTION_WITHIN]) if word not in _BESIDE_NOTHING)
    return " ".join(said) in NOTHING


def is_a_guide(label: str) -> bool:
    """Whether a heading is about writing entries, as "How to add a lesson" is."""
    parts = label.split()
    if _GUIDE_WORDS.isdisjoint(parts):
        return False
    subjects = [word for word in parts if word not in _GUIDE_WORDS and word not in _BESIDE_GUIDE_WORDS]
    own = [word for word in subjects if word in _SELF_WORDS or names_a_type(word)]
    return bool(own) and all(word in own or word in COLLECTIONS for word in subjects)


def is_placeholder(heading: str) -> bool:
    """Whether a heading waits to be filled in, as "ADR-NNN: Title" and "[Date] - [Short title]" do."""
    parts = words(_UNFILLED_CODE.sub("", heading))
    if _SLOT_WORDS.isdisjoint(parts) or "](" in heading:
        return False
    is_marked = (
        re.search(r"[\[<{] | YYYY | AAAA | JJJJ | ГГГГ | \b[XN]{2,}\b", heading, re.VERBOSE) is not None
    )
    return is_marked and all(
        word in _BESIDE_A_SLOT or _PLACEHOLDER_WORD.fullmatch(word) or names_a_type(word) for word in parts
    )
