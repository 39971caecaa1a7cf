from pipeline.panels.evaluation.topics import find_topics


def test_topics_are_shared_phrases_that_other_items_lack():
    texts = ["Great battery life.", "The battery life is great", "Poor battery, life goes on", ""]
    topics, occurrences = find_topics(texts, ["Great plot", "A great cast"])
    assert topics == ["battery", "life", "battery life"]
    assert occurrences.tolist() == [[True] * 3, [True] * 3, [True, True, False], [False] * 3]


def test_texts_without_content_words_have_no_topics():
    topics, occurrences = find_topics(["It is!", ""], [])
    assert (topics, occurrences.shape) == ([], (2, 0))
