"""The method, written for obviousness: dictionaries and loops, sharing no code with the product."""

from collections import Counter
from itertools import permutations
from math import dist, exp, log
from statistics import fmean


def compute_similarity(a, b):
    total_a, total_b = sum(a.values()), sum(b.values())
    if not total_a:
        return None
    return exp(-sum(n / total_a * log(n / total_a / (b[k] / total_b)) for k, n in a.items() if n))


def select_reviews(reviews, date):
    """Rows are (user, item, rating, ISO time or None), in the order of loading."""
    seen = [review for review in reviews if review[3] is None or review[3][:10] <= date]
    return {
        (user, item): rating for user, item, rating, _ in sorted(seen, key=lambda review: review[3] or "")
    }


def compute_memberships(items, hierarchy):
    """Each item's main categories, and its (main, sub-category) pairs."""
    if not hierarchy:
        mains = {item: set(categories) for item, categories in items.items()}
        return mains, {i: set(permutations(m, 2)) or {(c, c) for c in m} for i, m in mains.items()}

    def find_ancestors(category):
        return {category}.union(*(find_ancestors(parent) for child, parent in hierarchy if child == category))

    everything = {c for edge in hierarchy for c in edge} | {c for cs in items.values() for c in cs}
    tops = everything - {child for child, _ in hierarchy}
    if len(tops) == 1:
        tops = {child for child, parent in hierarchy if parent in tops}
    mains, subs = {}, {}
    for item, categories in items.items():
        under = set().union(*map(find_ancestors, categories))
        mains[item] = under & tops
        subs[item] = set()
        for main in mains[item]:
            children = {child for child, parent in hierarchy if parent == main and child in under}
            subs[item] |= {(main, child) for child in children or {main}}
    return mains, subs


def compute_scores(reviews, items, reference, hierarchy, date):
    rated = select_reviews(reviews, date)
    users, reviewed = {user for user, _ in rated}, {item for _, item in rated}
    mains, subs = compute_memberships({item: items.get(item, []) for item in reviewed}, hierarchy)
    truth = {item: fmean(1 + 4 * s / 100 for i, s in reference if i == item) for item, _ in reference}
    n_c = Counter(main for item in reviewed for main in mains[item])
    n_s = Counter(sub for item in reviewed for sub in subs[item])

    reviewers, expertise = {}, {}
    for user in users:
        own = {item: rating for (u, item), rating in rated.items() if u == user}
        n_uc = Counter(main for item in own for main in mains[item])
        diversity = compute_similarity(n_uc, n_c)
        errors = [(rating - truth[item]) ** 2 for item, rating in own.items() if item in truth]
        reviewers[user] = {
            "n_reviews": len(own),
            "diversity": diversity,
            "credibility": None if diversity is None else len(own) * diversity,
            "score_entropy": -sum(n / len(own) * log(n / len(own)) for n in Counter(own.values()).values()),
            "rss": fmean(errors) if errors else None,
        }
        for main in n_uc:
            n_us = Counter(sub for item in own for sub in subs[item] if sub[0] == main)
            prior = {sub: n for sub, n in n_s.items() if sub[0] == main}
            expertise[user, main] = {"n_reviews": n_uc[main], "expertise": compute_similarity(n_us, prior)}

    def build_vector(user):
        return [expertise.get((user, main), {"expertise": 0})["expertise"] for main in n_c]

    def compute_mean_vector(group):
        return [fmean(values) for values in zip(*map(build_vector, group), strict=True)]

    groups = {}
    for item in reviewed:
        group = [user for user, i in rated if i == item]
        mean, mean_rating = compute_mean_vector(group), fmean(rated[user, item] for user in group)
        groups[item] = {
            "n_reviewers": len(group),
            "mean_rating": mean_rating,
            "ediv": compute_similarity(dict(enumerate(mean)), dict(enumerate(compute_mean_vector(users)))),
            "vdiv": fmean(dist(build_vector(user), mean) for user in group),
            "abs_error": abs(mean_rating - truth[item]) if item in truth else None,
        }
    return {"reviewers": reviewers, "expertise": expertise, "groups": groups}
