"""French words."""

from bmad_plus.language.lists import WordLists

FRENCH = WordLists(
    months="""janvier janv, février févr fév, mars, avril avr, mai, juin, juillet juil, août, septembre,
        octobre, novembre, décembre""",
    deadlines="avant, après, jusqu'au, d'ici",
    status_labels="statut, état",
    date_labels="date",
    field_labels="""contexte, décision, choix, résultat, pourquoi, raison, leçon, règle, problème, forme,
        compromis, exemple, options envisagées, remplace, diagnostic, symptôme, symptômes, à retenir""",
    statuses={
        "active": "actif, accepté, acceptée, adopté, adoptée, en vigueur, retenu, retenue",
        "superseded": "remplacé, remplacée",
        "rolled-back": "annulé, annulée",
        "deprecated": """déprécié, dépréciée, déconseillé, déconseillée, abandonné, abandonnée, caduc,
            caduque, périmé, périmée""",
        "rejected": "rejeté, rejetée, refusé, refusée",
        "proposed": "proposé, proposée, brouillon, pas encore, en discussion",
        "candidate": "candidat",
        "validated": "validé, validée",
        "archived": "archivé, archivée",
    },
    after_a_status="par, depuis",
    before_a_date="le",
    nothing="aucun, aucune, rien, néant, ras",
    replaces="remplace, annule et remplace",
    this="cette, ceci, elle",
    not_a_claim="pas, par",
    name_fillers="la, le, l, les, ancienne, du",
    remark_openers="car, parce, qui",
    conjunctions="et",
    name_enders="du",
    one_entry={"lesson": "leçon", "pattern": "motif", "context": "contexte", "session": "passation"},
    many_entries={
        "lesson": "leçons",
        "pattern": "motifs",
        "session": "passations",
        "other": "mémoire, historique",
    },
    handoffs="passation, passations",
    beside_handoffs="de, du, des, la, bord, travail, projet, dernière, résumé, historique, fin",
    about_handoffs="modèle",
    sample_headings="modèle, format d'une entrée",
    navigation_headings="sommaire, table des matières, voir aussi",
    question_words="ce qui, ce que, ce qu, pourquoi, comment",
    sections={
        "identity": "identité du projet, identité, projet",
        "focus": """focus actuel, en cours, objectif actuel, priorité, travail en cours, travail actuel,
            tâches en cours, tâches actuelles""",
        "changes": """changements récents, changements, ce qui a changé, ce qui a été fait, fait, réalisé,
            résumé, modifications récentes""",
        "architecture": "notes d'architecture",
        "issues": "problèmes connus, problèmes, blocages",
        "questions": """questions ouvertes, questions en suspens, points ouverts, points en suspens,
            en suspens""",
        "decisions": "décisions prises",
        "next": """prochaines étapes, prochaine étape, prochaine session, à faire, reste à faire, suite,
            reprise, pour la prochaine, pour la suite, ce qui reste, ce qu'il reste à faire,
            étapes suivantes""",
        "files": "fichiers modifiés",
    },
    request_words="""ajoute ajouter change code corrige corriger cree creer faire fais fichier merci mets
        mettre modifie nouveau nouvelle oui peux stp veux""",
    stop_words="""a afin ai aient ainsi ait alors apres as au aura auraient aurait auront aussi autre autres
        aux avaient avais avait avant avec avez aviez avions avoir avons ayant c ca ce ceci cela celle celles
        celui ces cet cette ceux chaque chez combien comme comment d dans de depuis des doit doivent donc
        dont du elle elles en entre es est et etaient etait etant ete etes etions etre eu eurent eut eux faut
        furent fut ici il ils j je l la laquelle le lequel les lesquelles lesquels leur leurs lors lorsque
        lui m ma mais me meme mes moi mon n ne ni nos notre nous on ont ou par pas pendant peut peuvent plus
        pour pourquoi pouvait qu quand que quel quelle quelles quels qui quoi s sa se selon sera seraient
        serait seront ses si soient soit sommes son sont sous suis sur t ta te tes toi ton tous tout toute
        toutes tres tu un une vers vos votre vous y""",
    frames={
        "decision": "nous decide, on decide, ete decide",
        "lesson": "mal passe, mal tourne, nous appris",
        "": "s'est passe, s'est-il passe, nous fait, sait-on, savons-nous, derniere fois",
    },
    recent_periods={
        "today": "aujourd'hui",
        "yesterday": "hier",
        "this week": "cette semaine",
        "last week": "semaine derniere, semaine passee",
        "last month": "mois dernier, mois passe",
    },
    before_a_month="en, debut, fin",
    before_a_year="en",
    negations="jamais, pas, sans, aucun, éviter, évitez",
    negating_prefixes="des",
    light_verb_stems="utilis, chois, gard, stock",
    opposites="activer désactiver, autoriser interdire, avant après, ajouter supprimer",
    pivots="plutôt, avant, après, lieu",
)
