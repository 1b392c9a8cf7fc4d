"""Tones from the stand-in for a language model."""

import pandas as pd

import surveytopics as st


def test_tones_come_with_the_codes_stand_and_teach_the_local_coder(server, rows, frame):
    def with_tones(_, answers):  # against the words, which mostly complain
        def toned(number):
            return [{"code": number, "tone": tone} for tone in (["Positive"], ["negative", "positive"])[number == 4]]

        return [{**row, "codes": [each for number in row["codes"] for each in toned(number)]} for row in answers]

    survey, llm = st.Survey(rows, "text", "id"), st.LanguageModel("stand-in", url=server.url)
    untoned = st.MoU(codebook=frame, embeddings=False).fit(survey, llm=llm)
    assert not any("tone" in str(body) for body in server.bodies)
    server.tamper = with_tones
    fit = st.MoU(codebook=frame, embeddings=False, tone=True).fit(survey, llm=llm)
    pd.testing.assert_frame_equal(fit.codes(), untoned.codes())
    tones = {label: set(own.dropna()) for label, own in fit.tones().items()}
    assert (tones["Water"], tones["Parks"]) == ({"positive"}, {"mixed"})
    assert set(fit.praise_and_complaint()["toned_by"]) == {"language model stand-in"}
    assert fit.predict("look at water in town")["tone"][0] == "positive"
    taught = st.load(fit.save("results", report=False)).taught(rows[["id"]][:1].assign(code="Water", tone="neutral"))
    assert taught.tones()["Water"].value_counts()[["neutral", "negative"]].tolist() == [1, 0]
